"""A log from the database's copy, read a page at a time as it comes into sight."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.strip import Strip

from perfdb.stored import StoredSource
from perfdb.tui.palette import strip_of
from perfdb.tui.scope import Scope
from perfdb.tui.widgets.table import Lines

_PAGE = 400
_MOST_PAGES = 40
_SIDEWAYS = 20


class Pager(Lines):
    """Numbered lines of a log, with a cursor."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("left,h", "shift(-1)"), Binding("right,l", "shift(1)")]

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope
        self._source: StoredSource | None = None
        self._pages: dict[int, list[str]] = {}
        self._asked: list[int] = []
        self._shift = 0
        self._centred = True
        self.sought = ""
        """Lit wherever it occurs, in any letter case."""

    @property
    def line(self) -> int:
        """The number of the cursor's line."""
        return self.cursor + 1

    def load(self, source: StoredSource, length: int) -> None:
        """Show this file, which has `length` lines."""
        if source != self._source or length != self.length:
            self._source, self._pages, self._asked = source, {}, []
            self.set_length(length)
            self.place_cursor(self.cursor)

    def go_to(self, line: int) -> None:
        """Move the cursor to a line, and centre it once the widget has a size."""
        self._centred = False
        self.place_cursor(line - 1)

    def reveal(self) -> None:
        if not self._centred and self.size.height:
            self._centred = True
            self.scroll_to_line(self.cursor - self.size.height // 2)
        super().reveal()
        self._fetch()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fetch()

    def render_line(self, y: int) -> Strip:
        if (index := self.scroll_offset.y + y) >= self.length:
            return strip_of(self, ())
        page, here = self._pages.get(index // _PAGE, ()), index == self.cursor
        text = (page[index % _PAGE] if index % _PAGE < len(page) else "")[self._shift : self._shift + self.size.width]
        number = f"{index + 1:>{len(str(self.length)) + 1}}  "
        spans = [("▌" if here else " ", "accent"), (number, "accent" if here else "dim")]
        while self.sought and (at := text.lower().find(self.sought.lower())) >= 0:
            spans += [(text[:at], ""), (text[at : at + len(self.sought)], "match")]
            text = text[at + len(self.sought) :]
        style = self.rich_style + self.get_component_rich_style("lines--cursor") if here else None
        return strip_of(self, [*spans, (text, "")], style)

    def action_shift(self, direction: int) -> None:
        widest = max((len(line) for page in self._pages.values() for line in page), default=0)
        self._shift = max(0, min(self._shift + direction * _SIDEWAYS, widest - _SIDEWAYS))
        self.refresh()

    def _fetch(self) -> None:
        top, source, database = self.scroll_offset.y, self._source, self._scope.database
        wanted = [n for n in range(top // _PAGE, (top + self.size.height) // _PAGE + 1) if n not in self._pages]
        if source is None or not wanted or wanted == self._asked:
            return
        self._asked = wanted

        def read() -> dict[int, list[str]]:
            return {n: [text for _, text in database.log_lines(source, n * _PAGE + 1, _PAGE)] for n in wanted}

        self._scope.ask(self, read, self._keep, lambda _: self._keep({}), lane="detail")

    def _keep(self, pages: dict[int, list[str]]) -> None:
        self._pages, self._asked = dict(list(self._pages.items())[-_MOST_PAGES:]) | pages, []
        self.refresh()
