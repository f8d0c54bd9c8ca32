"""A list that narrows as you type."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.dom import DOMNode

from perfdb.report.renderers.cells import written
from perfdb.report.renderers.widths import MeasuredTable
from perfdb.report.sheet import Column, Row, Table
from perfdb.tui.dialogs.base import Dialog, T, field
from perfdb.tui.widgets.line import Line
from perfdb.tui.widgets.table import TableWidget

_FRAME_LINES = 8


class Picker(Dialog[T]):
    """Shows a table to search, and gives back the item of the chosen row."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down,tab", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
    ]

    def __init__(self, title: str, choices: Table[T]) -> None:
        super().__init__(title, enter="Choose", esc="Cancel")
        self._choices, self._input, self._count = MeasuredTable(choices), field(placeholder="Type to search"), Line()
        self._table: TableWidget[T] = TableWidget(focusable=False)
        self._texts = [" ".join(written(cell).text for cell in row.cells).lower() for row in choices.rows]
        self._searched: str | None = None

    def body(self) -> ComposeResult:
        yield from (self._input, self._table, self._count)

    def on_mount(self) -> None:
        self.on_resize()
        self.on_input_changed()

    def on_resize(self) -> None:
        self._table.styles.height = max(2, min(len(self._texts) + 1, self.app.size.height - _FRAME_LINES, 26))

    def on_input_changed(self) -> None:
        """Every word must occur. Rows in which the first starts a word come first."""
        if (typed := self._input.value.lower()) == self._searched:
            return
        self._searched, words = typed, typed.split()
        found = [pair for pair in zip(self._texts, self._choices.rows, strict=True) if all(w in pair[0] for w in words)]
        found.sort(key=lambda pair: bool(words) and f" {words[0]}" not in f" {pair[0]}")
        kept = copy(self._choices)
        kept.rows = [row for _, row in found]
        self._table.show(kept, from_top=True)
        self._count.show((f"{len(found):,} of {len(self._texts):,}" if found else "Nothing matches.", "dim"))

    def on_input_submitted(self) -> None:
        self.on_input_changed()
        self.on_chosen()

    def on_chosen(self) -> None:
        if self._table.rows:
            self.action_answer(self._table.current)

    def action_move(self, by: int) -> None:
        self._table.action_move(by)


def pick(node: DOMNode, title: str, choices: Table[T], then: Callable[[T], object]) -> None:
    """Let the user choose a row, and call `then` with its item. Nothing is called if they cancel."""
    node.app.push_screen(Picker(title, choices), lambda chosen: None if chosen is None else then(chosen))  # type: ignore[arg-type]


def pick_word(node: DOMNode, title: str, kind: str, words: Sequence[str], then: Callable[[str], object]) -> None:
    """Let the user choose one of some words, if there are any."""
    if words:
        pick(node, title, Table([Column(kind, shrinks=True)], [Row([word], word) for word in words]), then)
