"""Coverage: what harness files plan, against what was measured."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from perfdb.git import short_name
from perfdb.queries.coverage import Coverage, PlanRow
from perfdb.queries.values import Values
from perfdb.records import Series
from perfdb.report.charts.bars import Bar, draw_bars
from perfdb.report.layouts.coverage import (
    MARKS,
    Across,
    GridRow,
    cell_mark,
    coverage_grid,
    coverage_sheet,
    coverage_title,
)
from perfdb.report.layouts.sources import value_cells, value_columns
from perfdb.report.sheet import Column, Sheet
from perfdb.report.words import work_name
from perfdb.runners.launch.launch import Launch
from perfdb.safety.text import count
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag, tell
from perfdb.tui.views.listed import ListedView
from perfdb.tui.widgets.grid import GridWidget
from perfdb.tui.widgets.rows import Row, Rows

_MEANINGS = {"measured": "measured", "stale": "at another commit only", "failed": "failed", "never": "never run"}

Answer = tuple[Coverage, Rows[GridRow], Sequence[Across]]


class CoverageView(ListedView[Answer, GridRow]):
    label = "Coverage"
    purpose = (
        "The runs that ingested harness files plan: ● measured, ○ at another commit only, ! failed, · never run, and "
        "blank where nothing is planned. is:missing keeps the gaps."
    )
    chart_share = 0.25
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Run", "Open the runs of this cell"),
        key("n", "gap(1)", "Next gap", "Go to the next cell that is not measured"),
        key("N", "gap(-1)", "", "Go to the previous cell that is not measured"),
        key("c", "commit", "Commit", "Count the runs at one commit, or at any"),
    ]

    def __init__(self, scope: Scope) -> None:
        self._grid: GridWidget[GridRow] = GridWidget(
            lambda row, at: bool(self.answer and self.answer[2][at] in row.cells)
        )
        super().__init__(scope, self._grid)
        self._commit = ""

    @property
    def _plan(self) -> PlanRow | None:
        """The most pressing of the cursor's cell."""
        plans = self.item.cells.get(self.answer[2][self._grid.column], ()) if self.answer and self.item else ()
        return min(plans, key=lambda plan: list(MARKS).index(plan.state), default=None)

    def fetch(self) -> Answer:
        coverage = self.scope.database.coverage(self.scope.where, commit=self._commit or None)
        grid = coverage_grid(coverage.rows)
        titles = [f"{across.hardware or ''} {across.batch_label}".strip() or "any" for across in grid.columns]
        rows = []
        for row in grid.rows:
            marks = [cell_mark(row.cells.get(across, ())) for across in grid.columns]
            cells = [(mark.text.center(len(title)), mark.tone) for mark, title in zip(marks, titles, strict=True)]
            rows.append(Row((row.benchmark, row.variant), row, [f"{row.benchmark} {row.variant}".strip(), *cells]))
        return coverage, Rows([Column("benchmark"), *map(Column, titles)], rows), grid.columns

    def present(self, answer: Answer) -> None:
        coverage, rows, _ = answer
        failed = coverage.counts["failed"]
        self.headline(coverage_title(coverage) * bool(rows.rows), (f"{failed:,} failed" * bool(failed), "bad"))
        self.show_rows(rows)
        if not coverage.rows:
            self.say_empty(*coverage.notes)

    def preview_row(self, item: GridRow) -> None:
        if not (self.answer and (row := self._plan)):
            return
        coverage = self.answer[0]
        title: list[Part] = [(work_name(row.workload), "strong"), row.plan.hardware or "any device", row.plan.kind]
        facts: list[Part] = [
            (f"{MARKS[row.state].text} {_MEANINGS[row.state]}", MARKS[row.state].tone),
            row.failure or "",
            count(len(row.run_ids), "run") if row.run_ids else "r measures it",
            f"last at {short_name(row.commit)}" * bool(row.commit),
            (f"{row.plan.name} in {row.source}", "dim"),
        ]
        counts = [(state, number) for state, number in coverage.counts.items() if number]
        bars = [Bar(f"{_MEANINGS[s]} {MARKS[s].text}", n, f"{n:,}", MARKS[s].tone) for s, n in counts]
        self.preview.describe(title, [*facts, *((note, "doubt") for note in coverage.notes)])
        self.preview.draw((partial(draw_bars, bars), None))

    def words(self) -> list[str]:
        return ["coverage", *flag("--commit", self._commit), *flag("--where", self.scope.where)]

    def laid_out(self, answer: Answer) -> tuple[Coverage, Sheet]:
        return answer[0], coverage_sheet(answer[0])

    def subject(self) -> Series | None:
        return Series(*self._plan.workload, "", "") if self._plan else None

    def launch(self, subject: Series | None) -> tuple[Launch | None, str]:
        return self.scope.database.plan_launch(plan) if (plan := self._plan) else (None, "")

    def action_enter(self) -> None:
        from perfdb.tui.views.run import RunView

        if (plan := self._plan) and plan.run_ids:
            self.open(RunView(self.scope, plan.run_ids))
        elif plan:
            tell(self, "It has never been run. Press r to measure it.")

    def action_gap(self, direction: int) -> None:
        columns, here = self.answer[2] if self.answer else (), (self._grid.cursor, self._grid.column)
        gaps = [
            (y, x)
            for y, row in enumerate(self._grid.rows)
            for x, across in enumerate(columns)
            if any(plan.state != "measured" for plan in row.item.cells.get(across, ()))
        ][::direction]
        if gaps:
            y, self._grid.column = next((gap for gap in gaps if (gap > here if direction > 0 else gap < here)), gaps[0])
            self._grid.place_cursor(y)
            self.on_moved()

    def action_commit(self) -> None:
        def choose(commit: str) -> None:
            self._commit = commit
            self.reload()

        def offer(commits: Values) -> None:
            choices = [(row.value, value_cells(row)) for row in commits.rows if row.value]
            anywhere = ("", ["any commit", "", "", ""])
            pick(self, "Count the runs at", value_columns(commits), [anywhere, *choices], choose)

        self.scope.ask(self, lambda: self.scope.database.values("commit", ref=self.scope.ref), offer, lane="act")
