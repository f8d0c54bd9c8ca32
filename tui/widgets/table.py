"""The one table. It draws only the lines in sight, so its cost does not grow with its rows."""

from collections.abc import Hashable, Sequence
from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from perfdb.report.sheet import Toned, toned
from perfdb.tui.palette import style_of
from perfdb.tui.widgets.rows import GAP, Row, Rows, fitted

T = TypeVar("T")
_GUTTER = 2


class Moved(Message):
    """The user moved a cursor."""


class Chosen(Message):
    """The user pressed enter on a row, or clicked it twice."""


class Table(ScrollView, Generic[T], can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"table--header", "table--cursor"}
    DEFAULT_CSS = """
    Table { height: 1fr; overflow-x: hidden; scrollbar-size-vertical: 1; scrollbar-gutter: stable;
            background: $background; scrollbar-background: $background; scrollbar-color: $foreground 25%; }
    Table > .table--header { background: $surface; color: $primary; text-style: bold; }
    Table > .table--cursor { background: $primary 22%; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home,g", "end(-1)", "Top", show=False),
        Binding("end,G", "end(1)", "Bottom", show=False),
        Binding("left,h", "column(-1)", "Sort by the column to the left", show=False),
        Binding("right,l", "column(1)", "Sort by the column to the right", show=False),
        Binding("left_square_bracket", "sort(False)", "Sort up", show=False),
        Binding("right_square_bracket", "sort(True)", "Sort down", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._contents: Rows[T] = Rows((), ())
        self._widths_at: dict[int, dict[int, int]] = {}
        self._sorted_by: int | None = None
        self._descending = False
        self._key: Hashable = None
        self.rows: Sequence[Row[T]] = ()
        self.cursor = 0

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor].item if self.rows else None

    @property
    def _widths(self) -> dict[int, int]:
        """Worked out when drawn: rows may arrive while the table is hidden and has no size."""
        if (width := self.size.width) not in self._widths_at:
            self._widths_at[width] = self._contents.widths(max(1, width - _GUTTER - 2))
        return self._widths_at[width]

    def show(self, contents: Rows[T]) -> None:
        """The cursor stays on its row, and at its height, if the row is still there."""
        self._contents, column, height = contents, self._sorted_by, self.cursor - self.scroll_offset.y
        self.rows = contents.rows if column is None else contents.ordered(column, descending=self._descending)
        self.cursor = next((i for i, row in enumerate(self.rows) if row.key == self._key), 0)
        self.virtual_size = Size(0, len(self.rows) + 1)
        self._scroll_to_line(self.cursor - height)
        self._widths_at.clear()
        self._reveal()

    def place_cursor(self, index: int) -> None:
        if self.rows:
            self.cursor = min(max(index, 0), len(self.rows) - 1)
            self._key = self.rows[self.cursor].key
            self._reveal()

    def on_resize(self) -> None:
        self._reveal()

    def on_show(self) -> None:
        self._reveal()

    def render_line(self, y: int) -> Strip:
        # Under NO_COLOR, Textual crashes on a segment that has no style.
        base, index = self.rich_style, self.scroll_offset.y + y - 1
        if y == 0:
            return self._header(base + self.get_component_rich_style("table--header"))
        if index >= len(self.rows):
            return Strip.blank(self.size.width, base)
        if index == self.cursor:
            base += self.get_component_rich_style("table--cursor")
        dark = self.app.current_theme.dark
        segments = [Segment("▌ " if index == self.cursor else "  ", base + style_of("accent", dark))]
        for i, width in self._widths.items():
            cell: Toned = toned(self.rows[index].cells[i])
            text = fitted(cell.text, width, right=self._contents.columns[i].numeric)
            segments.append(Segment(text + " " * GAP, base + style_of(cell.tone, dark)))
        return Strip(segments).adjust_cell_length(self.size.width, base)

    def on_click(self, event: events.Click) -> None:
        if (at := event.get_content_offset(self)) is None:
            return
        if at.y == 0:
            edge = _GUTTER
            for i, width in self._widths.items():
                if at.x < (edge := edge + width + GAP):
                    self._sort(i, i == self._sorted_by and not self._descending)
                    return
        elif (index := self.scroll_offset.y + at.y - 1) < len(self.rows):
            self.action_move(index - self.cursor)
            if event.chain == 2:
                self.post_message(Chosen())

    def action_move(self, by: int) -> None:
        self.place_cursor(self.cursor + by)
        self.post_message(Moved())

    def action_page(self, direction: int) -> None:
        self.action_move(direction * max(1, self.size.height - 2))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self.rows))

    def action_column(self, direction: int) -> None:
        """Past either end lies the view's own order."""
        choices = [None, *self._widths]
        at = choices.index(self._sorted_by) if self._sorted_by in choices else 0
        self._sort(choices[(at + direction) % len(choices)], self._descending)

    def action_sort(self, descending: bool) -> None:
        self._sort(next(iter(self._widths), None) if self._sorted_by is None else self._sorted_by, descending)

    def _sort(self, column: int | None, descending: bool) -> None:
        self._sorted_by, self._descending = column, descending
        self.show(self._contents)
        self.post_message(Moved())

    def _header(self, style: Style) -> Strip:
        text = " " * _GUTTER
        for i, width in self._widths.items():
            column = self._contents.columns[i]
            title = fitted(column.title, width, right=column.numeric).rstrip()
            arrow = "" if i != self._sorted_by else "▼" if self._descending else "▲"
            text += fitted(title + arrow, width + GAP)
        return Strip([Segment(text, style)]).adjust_cell_length(self.size.width, style)

    def _reveal(self) -> None:
        if (in_sight := self.size.height - 1) > 0:
            self._scroll_to_line(min(max(self.scroll_offset.y, self.cursor - in_sight + 1), self.cursor))
        self.refresh()

    def _scroll_to_line(self, line: int) -> None:
        self.scroll_to(y=max(0, line), animate=False, force=True, immediate=True)
