"""A table whose cursor is one cell. Its first column stays in place, and the others scroll sideways."""

from textual.strip import Strip

from perfdb.report.renderers.widths import SPACING, MeasuredTable, total_width
from perfdb.report.sheet import GAP
from perfdb.tui.palette import strip_of
from perfdb.tui.widgets.table import GUTTER, Moved, T, TableWidget


class GridWidget(TableWidget[T]):
    """A grid whose cursor skips the empty cells, so that a sparse one is never a screen of blanks."""

    column = 0
    """The cursor's column, counted from the first after the names."""
    _first = 0

    @property
    def gap(self) -> int:
        """Titles hold spaces, so a single one would not part them."""
        return SPACING

    def place_cursor(self, index: int) -> None:
        super().place_cursor(index)
        self.column = min(self._filled(), key=lambda column: abs(column - self.column), default=0)

    def _filled(self) -> list[int]:
        cells = self.rows[self.cursor].cells[1:] if self.rows else ()
        return [at for at, cell in enumerate(cells) if cell not in ("", GAP)]

    def show(self, contents: MeasuredTable[T], *, from_top: bool = False) -> None:
        """Show new rows, and keep the cursor under the same title."""
        was = self.contents.columns[self.column + 1].title if len(self.contents.columns) > 1 else None
        titles = [column.title for column in contents.columns[1:]]
        self.column = titles.index(was) if was in titles else 0
        if total_width(contents.natural) > self.app.size.width - GUTTER - SPACING:
            contents.fold_titles()
        super().show(contents, from_top=from_top)

    def widths(self) -> dict[int, int]:
        """The names, and a page of columns that holds the cursor."""
        self._first = min(self._first, self.column)
        while self._first < self.column and self.column + 1 not in self.contents.page(self._first + 1, self.room):
            self._first += 1
        return self.contents.page(self._first + 1, self.room) if self.contents.columns else {}

    def render_line(self, y: int) -> Strip:
        line = super().render_line(y)
        if y != self.heading - 1 or not self.rows:
            return line
        style = self.rich_style + self.get_component_rich_style("lines--header")
        more = max(self.widths()) < len(self.contents.columns) - 1
        hint = strip_of(self, [("◂" if self._first else " ", "strong"), ("▸" if more else " ", "strong")], style)
        return Strip.join([hint.crop(0, 1), line.crop(1, self.room + 2), hint.crop(1, 3)])

    def is_lit(self, column: int) -> bool:
        return column == self.column + 1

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
