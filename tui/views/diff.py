"""Diff: the table of `perfdb compare`."""

from collections import Counter
from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from perfdb.errors import UsageError
from perfdb.queries.comparison import Comparison, ComparisonRow, Side
from perfdb.report.sheet import Column, Toned
from perfdb.report.words import device_word, show_spread, verdict_word
from perfdb.tui.names import row_names, series_key
from perfdb.tui.scope import Scope
from perfdb.tui.views.base import Open, View
from perfdb.tui.views.history import HistoryView
from perfdb.tui.widgets.line import Line, dotted
from perfdb.tui.widgets.preview import Preview
from perfdb.tui.widgets.rows import Row, Rows
from perfdb.tui.widgets.table import Table
from perfdb.units import Scale, scale_for, show_change

_VERDICT, _BASE, _HEAD, _CHANGE = 0, 4, 5, 7

Answer = tuple[Comparison, Rows[ComparisonRow]]


class DiffView(View[Answer]):
    label = "Diff"
    DEFAULT_CSS = "DiffView .notes { height: auto; max-height: 3; text-wrap: wrap; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "history", "History", key_display="enter"),
        Binding("x", "swap", "Swap"),
        Binding("a", "show_all", "Unchanged"),
    ]

    def __init__(self, scope: Scope, span: str | None = None) -> None:
        """Of `A..B`, or else of the last two measured commits."""
        super().__init__(scope)
        self._span, self._head = span, ""
        self._swapped = self._show_all = False
        self.table: Table[ComparisonRow] = Table()
        self._notes, self._preview = Line(classes="notes"), Preview(scope)

    def body(self) -> ComposeResult:
        yield from (self._notes, self.table, self._preview)

    def fetch(self) -> Answer:
        ends = self._span.split("..") if self._span else self._last_two()
        found = self.scope.database.compare("..".join(ends[::-1] if self._swapped else ends), where=self.scope.where)
        columns = (
            Column("verdict"),
            Column("benchmark", shrinks=True),
            Column("device", shrinks=True),
            Column("metric", shrinks=True),
            Column(found.base, numeric=True, drop=1),
            Column(found.head, numeric=True, drop=1),
            Column("unit", drop=1),
            Column("change", numeric=True),
            Column("runs", numeric=True, drop=2),
        )
        named = zip(found.rows, row_names([row.series for row in found.rows]), strict=True)
        kept = [(row, name) for row, name in named if self._show_all or row.verdict != "same"]
        return found, Rows(columns, [_row(rank, row, name) for rank, (row, name) in enumerate(kept)])

    def present(self, answer: Answer) -> None:
        found, rows = answer
        self._head = found.head
        counts = Counter((row.verdict, row.suspect) for row in found.rows)
        tally = [
            Toned(f"{number:,} {verdict}{'?' * suspect}", verdict_word(verdict, suspect=suspect).tone)
            for (verdict, suspect), number in counts.items()
        ]
        self.headline(f"{found.base}..{found.head}")
        self._notes.show(*dotted([*tally, *(Toned(note, "doubt") for note in found.notes)]))
        self.table.show(rows)
        if not found.rows:
            self.say(" ".join(found.notes) + " Press / to change the filter." * bool(self.scope.where))
        elif not rows.rows:
            self.say(f"Nothing changed: {len(found.rows):,} the same. Press a to show unchanged rows.")
        self.on_moved()

    def on_moved(self) -> None:
        if row := self.table.current:
            verdict = verdict_word(row.verdict, suspect=row.suspect)
            notes = row.notes or ["Not confirmed: measure again."] * row.suspect
            values = " → ".join(_sides(row, _scale(row).show))
            self._preview.show(row.series, verdict, values, Toned(show_change(row.change), verdict.tone), *notes)

    def on_chosen(self) -> None:
        self.action_history()

    def action_history(self) -> None:
        if row := self.table.current:
            self.table.place_cursor(self.table.cursor)
            self.post_message(Open(HistoryView(self.scope, row.series, self._head)))

    def action_swap(self) -> None:
        self._swapped = not self._swapped
        self.reload()

    def action_show_all(self) -> None:
        self._show_all = not self._show_all
        self.reload()

    def _last_two(self) -> list[str]:
        commits = self.scope.database.overview(ref=self.scope.ref).commits
        if len(commits) < 2:
            raise UsageError(
                f"A diff needs results at two commits, and there are results at {'one' if commits else 'none'}. "
                "Add more with: perfdb ingest PATH --commit NAME"
            )
        return [commit.name for commit in commits[-2:]]


def _row(rank: int, row: ComparisonRow, name: str) -> Row[ComparisonRow]:
    verdict = verdict_word(row.verdict, suspect=row.suspect)
    cells: list[str | Toned] = [
        verdict,
        name,
        device_word(row.series),
        row.series.metric,
        *_sides(row, _scale(row).number),
        Toned(_scale(row).label, "dim"),
        Toned(show_change(row.change), verdict.tone),
        Toned("+".join(str(side.runs if side else 0) for side in (row.base, row.head)), "dim"),
    ]
    base, head = (side.value if side else None for side in (row.base, row.head))
    numbers = {_VERDICT: rank, _BASE: base, _HEAD: head, _CHANGE: row.change}
    return Row(series_key(row.series), row, cells, numbers)


def _scale(row: ComparisonRow) -> Scale:
    return scale_for(row.series.unit, *(side.value for side in (row.base, row.head) if side))


def _sides(row: ComparisonRow, show: Callable[[float], str]) -> tuple[str, str]:
    def shown(side: Side | None, absent: str) -> str:
        return f"{show(side.value)} {show_spread(side.spread)}".strip() if side else absent

    return shown(row.base, "no result"), shown(row.head, "failed" if row.verdict == "failed" else "no result")
