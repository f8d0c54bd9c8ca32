"""The one table. It draws only the lines in sight, so its cost does not grow with its rows."""

from collections.abc import Callable, Hashable, Sequence
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from perfdb.tui.widgets.rows import CUT_AT, Row, Rows, fitted
from perfdb.tui.widgets.strips import strip_of

T = TypeVar("T")
GUTTER = 2


class Moved(Message):
    """The user moved a cursor."""


class Chosen(Message):
    """The user clicked a row twice."""


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    """Lines with a cursor, below `heading` lines that stay in place."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"lines--header", "lines--cursor"}
    DEFAULT_CSS = """
    Lines { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; scrollbar-gutter: stable;
            background: $background; scrollbar-background: $background; scrollbar-color: $foreground 25%; }
    Lines > .lines--header { background: $surface; color: $primary; text-style: bold; }
    Lines > .lines--cursor { background: $primary 18%; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home,g", "end(-1)"),
        Binding("end,G", "end(1)"),
    ]
    ALLOW_SELECT = False
    heading: ClassVar[int] = 0
    cursor = 0
    length = 0

    def set_length(self, length: int) -> None:
        self.length, self.virtual_size = length, Size(0, length + self.heading)

    def place_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.length - 1))
        self.reveal()

    def reveal(self) -> None:
        if (in_sight := self.size.height - self.heading) > 0:
            self.scroll_to_line(min(max(self.scroll_offset.y, self.cursor - in_sight + 1), self.cursor))
        self.refresh()

    def scroll_to_line(self, line: int) -> None:
        self.scroll_to(y=max(0, line), animate=False, force=True, immediate=True)

    def on_resize(self) -> None:
        self.reveal()

    def on_show(self) -> None:
        self.reveal()

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        index = self.scroll_offset.y + at.y - self.heading
        self.clicked(at.x, in_heading=at.y < self.heading)
        if at.y >= self.heading and index < self.length:
            self.action_move(index - self.cursor)
            if event.chain == 2:
                self.post_message(Chosen())

    def clicked(self, x: int, *, in_heading: bool) -> None:
        pass

    def action_move(self, by: int) -> None:
        self.place_cursor(self.cursor + by)
        self.post_message(Moved())

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 1 - self.heading))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * self.length)


class TableWidget(Lines, Generic[T]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "column(-1)"),
        Binding("right,l", "column(1)"),
        Binding("left_square_bracket", "sort(False)"),
        Binding("right_square_bracket", "sort(True)"),
    ]
    heading = 1

    def __init__(self, *, focusable: bool = True) -> None:
        super().__init__()
        self.can_focus = focusable
        self.contents: Rows[T] = Rows((), ())
        self.rows: Sequence[Row[T]] = ()
        self.is_marked: Callable[[T], bool] = lambda _: False
        self._widths_at: dict[int, dict[int, int]] = {}
        self._sorted_by: int | None = None
        self._descending = False
        self._key: Hashable = None

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor].item if self.rows else None

    @property
    def room(self) -> int:
        return max(1, self.size.width - GUTTER - 2)

    @property
    def gap(self) -> int:
        return self.contents.gap(self.room)

    def widths(self) -> dict[int, int]:
        """Worked out when drawn: rows may arrive while the table is hidden and has no size."""
        if self.room not in self._widths_at:
            self._widths_at[self.room] = self.contents.widths(self.room)
        return self._widths_at[self.room]

    def show(self, contents: Rows[T], *, from_top: bool = False) -> None:
        """The cursor stays on its row, and at its height, if the row is still there."""
        self.contents, column, height = contents, self._sorted_by, self.cursor - self.scroll_offset.y
        if column in contents.natural:
            self.rows = contents.ordered(column, descending=self._descending)
        else:
            self.rows = contents.rows
        self._widths_at.clear()
        self.set_length(len(self.rows))
        kept = None if from_top or self._key is None else self.index_of(self._key)
        self.cursor = kept or 0
        self.scroll_to_line(self.cursor - height)
        self.place_cursor(self.cursor)

    def index_of(self, key: Hashable) -> int | None:
        return next((i for i, row in enumerate(self.rows) if row.key == key), None)

    def place_cursor(self, index: int) -> None:
        super().place_cursor(index)
        if self.rows:
            self._key = self.rows[self.cursor].key

    def render_line(self, y: int) -> Strip:
        index, base = self.scroll_offset.y + y - 1, self.rich_style
        if y == 0:
            return strip_of(self, self._titles(), base + self.get_component_rich_style("lines--header"))
        if index >= len(self.rows):
            return strip_of(self, ())
        row, here = self.rows[index], index == self.cursor
        spans = [("▌" if here else " ", "accent"), ("●" if self.is_marked(row.item) else " ", "violet")]
        for i, width in self.widths().items():
            text, tone = row.cell(i)
            column = self.contents.columns[i]
            text = fitted(text, width, right=column.numeric, cut_at=CUT_AT.get(column.title, 0.5))
            spans += self.cell_spans(text, tone, i, here)
        return strip_of(self, spans, base + self.get_component_rich_style("lines--cursor") if here else base)

    def cell_spans(self, text: str, tone: str, column: int, in_cursor_row: bool) -> list[tuple[str, str]]:
        return [(text + " " * self.gap, tone)]

    def column_at(self, x: int) -> int | None:
        edge = GUTTER
        for i, width in self.widths().items():
            if x < (edge := edge + width + self.gap):
                return i
        return None

    def clicked(self, x: int, *, in_heading: bool) -> None:
        if in_heading and (column := self.column_at(x)) is not None:
            self.sort(column, column == self._sorted_by and not self._descending)

    def action_column(self, direction: int) -> None:
        """Past either end lies the view's own order."""
        choices = [None, *self.widths()]
        at = choices.index(self._sorted_by) if self._sorted_by in choices else 0
        self.sort(choices[(at + direction) % len(choices)], self._descending)

    def action_sort(self, descending: bool) -> None:
        self.sort(next(iter(self.widths()), None) if self._sorted_by is None else self._sorted_by, descending)

    def sort(self, column: int | None, descending: bool) -> None:
        self._sorted_by, self._descending = column, descending
        self.show(self.contents)
        self.post_message(Moved())

    def _titles(self) -> list[tuple[str, str]]:
        spans = [(" " * GUTTER, "")]
        for i, width in self.widths().items():
            column = self.contents.columns[i]
            title = fitted(column.title, width, right=column.numeric).rstrip()
            arrow = "" if i != self._sorted_by else "▼" if self._descending else "▲"
            spans.append((fitted(title + arrow, width + self.gap), ""))
        return spans
