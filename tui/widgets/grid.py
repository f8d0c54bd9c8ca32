"""A table whose cursor is one cell. Its first column stays in place, and the others scroll sideways."""

from collections.abc import Callable

from textual.strip import Strip

from perfdb.tui.widgets.rows import Rows
from perfdb.tui.widgets.strips import strip_of
from perfdb.tui.widgets.table import Moved, T, TableWidget

_WIDEST_CELL = 24


class GridWidget(TableWidget[T]):
    """The cursor keeps to cells that hold something, so that a sparse grid is never a screen of blanks."""

    def __init__(self, holds: Callable[[T, int], bool]) -> None:
        """`holds` tells whether a row has anything in a column."""
        super().__init__()
        self.column = 0
        """Counted from the first after the name."""
        self._holds, self._first = holds, 0

    @property
    def gap(self) -> int:
        """Titles hold spaces, so one would not part them."""
        return 2

    def place_cursor(self, index: int) -> None:
        super().place_cursor(index)
        self.column = min(self._filled(), key=lambda column: abs(column - self.column), default=0)

    def _filled(self) -> list[int]:
        item = self.current
        return [] if item is None else [at for at in range(len(self.contents.columns) - 1) if self._holds(item, at)]

    def show(self, contents: Rows[T], *, from_top: bool = False) -> None:
        """The cursor stays under its title."""
        was = self.contents.columns[self.column + 1].title if len(self.contents.columns) > 1 else None
        titles = [column.title for column in contents.columns[1:]]
        self.column = titles.index(was) if was in titles else 0
        super().show(contents, from_top=from_top)

    def widths(self) -> dict[int, int]:
        natural, gap, room = self.contents.natural, self.gap, self.room - 1
        cells = [min(natural.get(i, 1), _WIDEST_CELL) + gap for i in range(1, len(self.contents.columns))]
        name = min(natural.get(0, 1), max(room - sum(cells), room * 2 // 5))
        self._first = min(self._first, self.column)
        while self._first < self.column and name + sum(cells[self._first : self.column + 1]) > room:
            self._first += 1
        widths, used = {0: name}, name
        for at in range(self._first, len(cells)):
            if (used := used + cells[at]) > room and at > self.column:
                break
            widths[at + 1] = cells[at] - gap
        return widths if self.contents.columns else {}

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        if y or not self.rows:
            return line
        style = self.rich_style + self.get_component_rich_style("lines--header")
        more = max(self.widths()) < len(self.contents.columns) - 1
        hint = strip_of(self, [("◂" if self._first else " ", "strong"), ("▸" if more else " ", "strong")], style)
        return Strip.join([hint.crop(0, 1), line.crop(1, self.room + 2), hint.crop(1, 3)])

    def cell_spans(self, text: str, tone: str, column: int, in_cursor_row: bool) -> list[tuple[str, str]]:
        here = in_cursor_row and column == self.column + 1
        return [(text, "match" if here else tone), (" " * self.gap, "")]

    def clicked(self, x: int, *, in_heading: bool) -> None:
        column = self.column_at(x)
        super().clicked(x, in_heading=in_heading)
        self.column = column - 1 if column and not in_heading else self.column

    def action_column(self, direction: int) -> None:
        onward = (at for at in self._filled()[::direction] if (at - self.column) * direction > 0)
        self.column = next(onward, self.column)
        self.refresh()
        self.post_message(Moved())

    def action_sort(self, descending: bool) -> None:
        self.sort(self.column + 1, descending)
