"""Asking for a line of text, or for a yes."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from perfdb.tui.dialogs.base import Dialog, field
from perfdb.tui.widgets.line import Paragraph


class Prompt(Dialog[str]):
    """Asks for a line of text."""

    DEFAULT_CSS = "Prompt > #box { max-width: 76; } Prompt #box > Input { margin: 1; }"

    def __init__(self, title: str, action: str, *, value: str = "", example: str = "") -> None:
        super().__init__(title, enter=action, esc="Cancel")
        self._input = field(value, example)

    def body(self) -> ComposeResult:
        yield self._input

    def on_input_submitted(self) -> None:
        if text := self._input.value.strip():
            self.action_answer(text)


class Confirm(Dialog[bool]):
    """Asks a question, and gives True for a yes."""

    DEFAULT_CSS = "Confirm > #box { max-width: 76; } Confirm .detail { margin: 1 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("y,enter", "answer(True)"), Binding("n", "answer(None)")]

    def __init__(self, question: str, detail: str, action: str) -> None:
        super().__init__(question, enter=action, esc="Cancel")
        self._detail = Paragraph(classes="detail")
        self._detail.show(detail)

    def body(self) -> ComposeResult:
        yield self._detail
