"""Files: the files that were ingested, launched or skipped, and the runs in one of them."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from perfdb.queries.files.sources import RunList, RunRow, SourceRow, Sources
from perfdb.records import Series
from perfdb.report.layouts.files import sources as layout
from perfdb.report.sheet import Table
from perfdb.report.words import work_name
from perfdb.safety.text import count
from perfdb.stored import StoredSource
from perfdb.terms.filters import exact_term
from perfdb.terms.times import show_time
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag, tell
from perfdb.tui.views.base.listed import ListedView
from perfdb.tui.views.base.view import next_stop
from perfdb.tui.views.base.writes import exclude
from perfdb.tui.views.log import LogView
from perfdb.tui.views.show import RunView


class FilesView(ListedView[Sources, SourceRow]):
    """The ingested files and launched runs, newest first, with their parser's warnings.

    One that no format knows is marked as guessed, and one that gave nothing says why.
    A bare word in the filter also matches a path.
    """

    label = "Files"
    lay_out = layout.sources_sheet
    chart_share = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Open", "Open the runs of this file"),
        key("v", "log", "Log", "Read the database's copy of this file"),
        key("i", "fields", "Fields", "See how this file's fields were understood, and correct that"),
        key("n", "trouble(1)", "Next trouble", "Go to the next file that failed, warned or was skipped"),
        key("N", "trouble(-1)", "", "Go to the previous such file"),
    ]

    def fetch(self) -> Sources:
        return self.scope.database.sources(self.scope.where)

    def tabulate(self, answer: Sources) -> Table[SourceRow]:
        return layout.sources_table(answer)

    def summary(self, answer: Sources) -> Sequence[Part]:
        return [*layout.sources_headline(answer), *((note, "dim") for note in answer.notes if answer.rows)]

    def preview_row(self, item: SourceRow) -> None:
        facts: list[Part] = [layout.STATUS_WORDS[item.status], *item.notes]
        if item.stored:
            runs = count(item.runs, "run") + f", {item.failed:,} failed" * bool(item.failed)
            facts += [
                (text, "dim") for text in (runs, item.stored.source.format, count(item.stored.source.size, "byte"))
            ]
        self.preview.describe([(item.path, "strong")], [*facts, (show_time(item.time), "dim")])

    def words(self) -> list[str]:
        return ["sources", *flag("--where", self.scope.where)]

    def action_enter(self) -> None:
        source, scope = self.item.stored if self.item else None, self.scope
        if not (source and self.item and self.item.runs):
            self.action_log()
            return

        def show(runs: RunList) -> None:
            self.open(RunView(scope, [runs.rows[0].id]) if len(runs.rows) == 1 else RunsView(scope, source))

        scope.ask(self, lambda: scope.database.runs(scope.where, limit=2, source=source), show, lane="act")

    def action_fields(self) -> None:
        from perfdb.tui.views.fields import FieldsView  # It loads every format.

        if self.item:
            self.open(FieldsView(self.scope, self.item.path, self.item.stored))

    def action_log(self) -> None:
        if self.item and self.item.stored:
            self.open(LogView(self.scope, self.item.stored))
        elif self.item:
            tell(self, f"Nothing of it is stored: {self.item.notes[0]}")

    def action_trouble(self, direction: int) -> None:
        troubled = [i for i, row in enumerate(self.table.rows) if row.item.status not in ("ok", "guessed", "no runs")]
        if (row := next_stop(troubled, self.table.cursor, direction)) is not None:
            self.table.place_cursor(row)
            self.on_moved()


class RunsView(ListedView[RunList, RunRow]):
    """The runs that one file gave."""

    label = "Runs"
    lay_out = layout.runs_sheet
    chart_share = 0
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Run", "Open this run"),
        key("X", "exclude", "Exclude", "Exclude this run, or let it count again"),
    ]

    def __init__(self, scope: Scope, source: StoredSource) -> None:
        super().__init__(scope)
        self._source = source

    def fetch(self) -> RunList:
        return self.scope.database.runs(self.scope.where, source=self._source)

    def tabulate(self, answer: RunList) -> Table[RunRow]:
        return layout.runs_table(answer)

    def summary(self, answer: RunList) -> Sequence[Part]:
        return [count(len(answer.rows), "run"), self._source.source.path, *((note, "dim") for note in answer.notes)]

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

    def subject(self) -> Series | None:
        return Series(*self.item.workload, "", "") if self.item else None

    def action_enter(self) -> None:
        if self.item:
            self.open(RunView(self.scope, [self.item.id]))

    def action_exclude(self) -> None:
        if self.item:
            exclude(self, [self.item.id], undo=self.item.excluded is not None)
