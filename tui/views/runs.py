"""Runs: the files that were ingested, launched or skipped, and the runs in one of them."""

from typing import ClassVar

from textual.binding import BindingType

from perfdb.queries.sources import RunList, RunRow, SourceRow, Sources
from perfdb.records import Series
from perfdb.report.layouts.sources import (
    RUN_COLUMNS,
    SOURCE_COLUMNS,
    STATUS_WORDS,
    run_cells,
    runs_sheet,
    source_cells,
    sources_headline,
    sources_sheet,
)
from perfdb.report.sheet import Sheet
from perfdb.report.words import work_name
from perfdb.safety.text import count
from perfdb.stored import StoredSource
from perfdb.terms.filters import exact_term
from perfdb.terms.times import show_time
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag, tell
from perfdb.tui.views.acts import exclude
from perfdb.tui.views.listed import ListedView
from perfdb.tui.views.log import LogView
from perfdb.tui.views.run import RunView
from perfdb.tui.widgets.rows import Row, Rows

_RUNS = 3

Files = tuple[Sources, Rows[SourceRow]]
Contents = tuple[RunList, Rows[RunRow]]


class RunsView(ListedView[Files, SourceRow]):
    label = "Runs"
    purpose = (
        "The ingested files and launched runs, newest first, with their parser's warnings. A file that gave nothing "
        "says why. A bare word in the filter also matches a path."
    )
    chart_share = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Open", "Open the runs of this file"),
        key("v", "log", "Log", "Read the database's copy of this file"),
        key("n", "trouble(1)", "Next trouble", "Go to the next file that failed, warned or was skipped"),
        key("N", "trouble(-1)", "", "Go to the previous such file"),
    ]

    def fetch(self) -> Files:
        sources = self.scope.database.sources(self.scope.where)
        rows = (
            Row((row.stored and row.stored.id, row.path), row, source_cells(row), {_RUNS: row.runs})
            for row in sources.rows
        )
        return sources, Rows(SOURCE_COLUMNS, rows, lead=2.6)

    def present(self, answer: Files) -> None:
        sources, rows = answer
        self.headline(*sources_headline(sources), *((note, "dim") for note in sources.notes if rows.rows))
        self.show_rows(rows)
        if not rows.rows:
            self.say_empty(*sources.notes)

    def preview_row(self, item: SourceRow) -> None:
        word = STATUS_WORDS[item.status]
        facts: list[Part] = [word, *item.notes]
        if item.stored:
            runs = count(item.runs, "run") + f", {item.failed:,} failed" * bool(item.failed)
            facts += [
                (text, "dim") for text in (runs, item.stored.source.format, count(item.stored.source.size, "byte"))
            ]
        self.preview.describe([(item.path, "strong")], [*facts, (show_time(item.time), "dim")])

    def words(self) -> list[str]:
        return ["sources", *flag("--where", self.scope.where)]

    def laid_out(self, answer: Files) -> tuple[Sources, Sheet]:
        return answer[0], sources_sheet(answer[0])

    def action_enter(self) -> None:
        source, scope = self.item.stored if self.item else None, self.scope
        if not (source and self.item and self.item.runs):
            self.action_log()
            return

        def show(runs: RunList) -> None:
            self.open(RunView(scope, [runs.rows[0].id]) if len(runs.rows) == 1 else FileView(scope, source))

        scope.ask(self, lambda: scope.database.runs(scope.where, limit=2, source=source), show, lane="act")

    def action_log(self) -> None:
        if self.item and self.item.stored:
            self.open(LogView(self.scope, self.item.stored))
        elif self.item:
            tell(self, f"Nothing of it is stored: {self.item.notes[0]}")

    def action_trouble(self, direction: int) -> None:
        found = [i for i, row in enumerate(self.table.rows) if row.item.status not in ("ok", "no runs")][::direction]
        if found:
            self.table.place_cursor(next((i for i in found if (i - self.table.cursor) * direction > 0), found[0]))
            self.on_moved()


class FileView(ListedView[Contents, RunRow]):
    label = "File"
    purpose = "The runs that one file gave."
    chart_share = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Run", "Open this run"),
        key("X", "exclude", "Exclude", "Exclude this run, or let it count again"),
    ]

    def __init__(self, scope: Scope, source: StoredSource) -> None:
        super().__init__(scope)
        self._source = source

    def fetch(self) -> Contents:
        runs = self.scope.database.runs(self.scope.where, source=self._source)
        return runs, Rows(RUN_COLUMNS, (Row(row.id, row, run_cells(row)) for row in runs.rows))

    def present(self, answer: Contents) -> None:
        runs, rows = answer
        self.headline(count(len(runs.rows), "run"), self._source.source.path, *((note, "dim") for note in runs.notes))
        self.show_rows(rows)
        if not runs.rows:
            self.say_empty(*runs.notes)

    def preview_row(self, item: RunRow) -> None:
        facts: list[Part] = [
            (f"excluded: {item.excluded}" * bool(item.excluded), "doubt"),
            (f"! failed: {item.failure}" * (item.failure is not None), "bad"),
            item.commit.subject if item.commit else "no commit",
            (show_time(item.time), "dim"),
        ]
        self.preview.describe([(work_name(item.workload, backend=True), "strong"), item.workload.hardware or ""], facts)

    def words(self) -> list[str]:
        where = f"{exact_term('source', self._source.source.path)} {self.scope.where}"
        return ["sources", "--runs", "--where", where.strip()]

    def laid_out(self, answer: Contents) -> tuple[RunList, Sheet]:
        return answer[0], runs_sheet(answer[0])

    def subject(self) -> Series | None:
        return Series(*self.item.workload, "", "") if self.item else None

    def action_enter(self) -> None:
        if self.item:
            self.open(RunView(self.scope, [self.item.id]))

    def action_exclude(self) -> None:
        if self.item:
            exclude(self, [self.item.id], undo=self.item.excluded is not None)
