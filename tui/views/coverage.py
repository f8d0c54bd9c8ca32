"""Coverage: what harness files plan, against what was measured."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from perfdb.git import short_name
from perfdb.queries.browse.coverage import Coverage, PlanRow
from perfdb.queries.browse.values import Values
from perfdb.records import Series
from perfdb.report.layouts.browse.coverage import (
    STATES,
    Planned,
    coverage_bars,
    coverage_sheet,
    coverage_table,
    coverage_title,
)
from perfdb.report.layouts.files.sources import values_table
from perfdb.report.sheet import Row, Table
from perfdb.report.words import work_name
from perfdb.runners.launch.launch import Launch
from perfdb.safety.text import count
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag, tell
from perfdb.tui.views.base.listed import ListedView
from perfdb.tui.views.base.view import next_stop
from perfdb.tui.views.show import RunView
from perfdb.tui.widgets.grid import GridWidget


class CoverageView(ListedView[Coverage, Planned]):
    """The runs that ingested harness files plan.

    ● measured, ○ at another commit only, ! failed, · never run, and blank where nothing is planned.
    is:missing keeps the gaps.
    """

    label = "Coverage"
    lay_out = coverage_sheet
    chart_share = 0.25
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Run", "Open the runs of this cell"),
        key("n", "gap(1)", "Next gap", "Go to the next cell that is not measured"),
        key("N", "gap(-1)", "", "Go to the previous cell that is not measured"),
        key("c", "commit", "Commit", "Count the runs at one commit, or at any"),
    ]

    def __init__(self, scope: Scope) -> None:
        self._grid: GridWidget[Planned] = GridWidget()
        super().__init__(scope, self._grid)
        self._commit = ""

    @property
    def _plan(self) -> PlanRow | None:
        return self.item[self._grid.column] if self.item else None

    def fetch(self) -> Coverage:
        return self.scope.database.coverage(self.scope.where, commit=self._commit or None)

    def tabulate(self, answer: Coverage) -> Table[Planned]:
        return coverage_table(answer.rows)

    def summary(self, answer: Coverage) -> Sequence[Part]:
        failed = answer.counts["failed"]
        return [coverage_title(answer), (f"{failed:,} failed" if failed else "", "bad")] if answer.rows else []

    def preview_row(self, item: Planned) -> None:
        if not (self.answer and (row := self._plan)):
            return
        title: list[Part] = [(work_name(row.workload), "strong"), row.plan.hardware or "any device", row.plan.kind]
        facts: list[Part] = [
            STATES[row.state],
            row.failure or "",
            count(len(row.run_ids), "run") if row.run_ids else "r measures it",
            f"last at {short_name(row.commit)}" if row.commit else "",
            (f"{row.plan.name} in {row.source}", "dim"),
            *((note, "doubt") for note in self.answer.notes),
        ]
        self.preview.describe(title, facts)
        self.preview.draw((coverage_bars(self.answer), None))

    def words(self) -> list[str]:
        return ["coverage", *flag("--commit", self._commit), *flag("--where", self.scope.where)]

    def subject(self) -> Series | None:
        return Series(*self._plan.workload, "", "") if self._plan else None

    def launch(self, subject: Series | None) -> tuple[Launch | None, str]:
        return self.scope.database.plan_launch(plan) if (plan := self._plan) else (None, "")

    def action_enter(self) -> None:
        if (plan := self._plan) and plan.run_ids:
            self.open(RunView(self.scope, plan.run_ids))
        elif plan:
            tell(self, "It has never been run. Press r to measure it.")

    def action_gap(self, direction: int) -> None:
        cells = (((y, x), plan) for y, row in enumerate(self._grid.rows) for x, plan in enumerate(row.item))
        gaps = [place for place, plan in cells if plan and plan.state != "measured"]
        if gap := next_stop(gaps, (self._grid.cursor, self._grid.column), direction):
            y, self._grid.column = gap
            self._grid.place_cursor(y)
            self.on_moved()

    def action_commit(self) -> None:
        def choose(commit: str) -> None:
            self._commit = commit
            self.reload()

        def offer(commits: Values) -> None:
            table = values_table(commits)
            rows = [Row(row.cells, row.item.value) for row in table.rows if row.item.value]
            pick(self, "Count the runs at", Table(table.columns, [Row(["any commit", "", "", ""], ""), *rows]), choose)

        self.scope.ask(self, lambda: self.scope.database.values("commit", ref=self.scope.ref), offer, lane="act")
