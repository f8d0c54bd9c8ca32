"""Log: the database's copy of a file, to read and to search."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from perfdb.queries.files.sources import RunList
from perfdb.report.layouts.browse.show import NO_COPY
from perfdb.report.layouts.files.sources import runs_sheet
from perfdb.report.sheet import Sheet
from perfdb.safety.text import shorten
from perfdb.stored import StoredSource
from perfdb.terms.filters import exact_term
from perfdb.tui.dialogs.prompts import Prompt
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, checkpoint, tell
from perfdb.tui.views.base.view import View
from perfdb.tui.widgets.line import dotted
from perfdb.tui.widgets.pager import Pager

_LINES_A_STRIDE = 20_000


class LogView(View[int]):
    """The database's own copy of the file, as a terminal showed it. ← and → scroll sideways."""

    label = "Log"
    filtered = False
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "search", "Search", "Search for text, in any letter case"),
        key("n", "match(1)", "Next", "Go to the next match"),
        key("N", "match(-1)", "Previous", "Go to the previous match"),
    ]

    def __init__(self, scope: Scope, source: StoredSource, line: int = 1) -> None:
        super().__init__(scope)
        self._source, self._line, self._pager = source, line, Pager(scope)

    def body(self) -> ComposeResult:
        yield self._pager

    def fetch(self) -> int:
        return self.scope.database.log_length(self._source)

    def present(self, answer: int) -> None:
        is_first = not self._pager.length
        self._pager.load(self._source, answer)
        if is_first:
            self._pager.go_to(self._line)
        self.on_moved()
        if not answer:
            self.say(f"{NO_COPY} It was read from {self._source.source.location or 'standard input'}.")

    def words(self) -> list[str]:
        return ["sources", "--runs", "--where", exact_term("source", self._source.source.path)]

    def laid_out(self, answer: int) -> tuple[RunList, Sheet]:
        runs = self.scope.database.runs(source=self._source)
        return runs, runs_sheet(runs)

    def on_moved(self) -> None:
        self.headline(f"line {self._pager.line:,} of {self._pager.length:,}", (self._source.source.path, "dim"))

    def action_search(self) -> None:
        def seek(text: str | None) -> None:
            if text:
                self._pager.sought = text
                self.action_match(1)

        self.app.push_screen(Prompt("Search the log", "Find", value=self._pager.sought), seek)

    def action_match(self, direction: int) -> None:
        text, start = self._pager.sought, self._pager.line

        def go(line: int | None) -> None:
            if line is None:
                tell(self, f"The log does not hold “{text}”.")
            self._pager.go_to(line or start)
            self.on_moved()

        if text:
            self.headline(f"Searching for “{text}”…")
            self.scope.ask(self, lambda: self._find(text.lower(), start, direction), go, topic="search")
        else:
            self.action_search()

    def _find(self, text: str, start: int, direction: int) -> int | None:
        """The next line that holds the text, going round at the end of the log."""
        after, before = range(start + 1, self._pager.length + 1), range(1, start)
        for lines in (*((after, before) if direction > 0 else (before, after)), range(start, start + 1)):
            for first in lines[::_LINES_A_STRIDE][::direction]:
                checkpoint()
                page = self.scope.database.log_lines(self._source, first, min(_LINES_A_STRIDE, lines.stop - first))
                if found := next((number for number, line in page[::direction] if text in line.lower()), None):
                    return found
        return None


def log_title(source: StoredSource, pager: Pager) -> list[Part]:
    """The file's path, the cursor's line and the file's format, for a caption."""
    place = f"line {pager.line:,} of {pager.length:,}" if pager.length else NO_COPY
    path = shorten(source.source.path, max(10, pager.app.size.width - len(place) - 10))
    return dotted([(path, "strong"), place, (source.source.format, "dim")])
