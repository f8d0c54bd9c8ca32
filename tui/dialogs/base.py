"""The box that every dialog stands in."""

from typing import ClassVar, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input

from perfdb.tui.widgets.line import Line, Paragraph

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """A box over the screen that gives back a value, or None if it is closed with `esc` or a click beside it."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: $background 70%; }
    Dialog > #box { width: 96%; max-width: 104; height: auto; max-height: 100%; background: $background;
                    border: round $primary; }
    Dialog #title { max-height: 3; }
    Dialog Input, Dialog Input:focus { margin: 0 1; width: 1fr; background: $surface; background-tint: transparent; }
    Dialog Input:focus { background: $panel; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "answer(None)")]

    def __init__(self, title: str, **keys: str) -> None:
        """`keys` are named at its foot, each with what it does."""
        super().__init__()
        self._heading, self._foot = Paragraph(id="title"), Line()
        self._heading.show((title, "strong"))
        self._foot.show(*(part for key, does in keys.items() for part in ((key, "key"), (f" {does}   ", "dim"))))

    def body(self) -> ComposeResult:
        """The widgets between the title and the keys."""
        yield from ()

    def compose(self) -> ComposeResult:
        yield Vertical(self._heading, *self.body(), self._foot, id="box")

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.action_answer(None)

    def action_answer(self, answer: T | None) -> None:
        if self.is_active:  # Keys that were typed ahead may ask twice.
            self.dismiss(answer)


def field(value: str = "", placeholder: str = "") -> Input:
    """A one-line input. Its cursor does not blink, so that an open dialog costs no processor time."""
    made = Input(value, placeholder=placeholder, compact=True)
    made.cursor_blink = False
    return made
