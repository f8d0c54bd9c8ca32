"""Hardware: the grid of `perfdb matrix`, with benchmarks down and devices across."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from textual.binding import BindingType

from perfdb.errors import UsageError
from perfdb.git import short_name
from perfdb.queries.matrix.pivot import Cell, Matrix, MatrixRow
from perfdb.records import Series
from perfdb.report.charts import INKS, Bar, BarChart
from perfdb.report.layouts.matrix import matrix_sheet, matrix_table, matrix_title, row_scale, show_ratio
from perfdb.report.layouts.overlay import MOST_OVERLAID, overlay
from perfdb.report.sheet import Column, Row, Table, Tone
from perfdb.report.words import show_spread, work_name
from perfdb.safety.text import count
from perfdb.terms.filters import FilterError
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base.listed import SeriesView
from perfdb.tui.views.base.view import Target
from perfdb.tui.widgets.grid import GridWidget
from perfdb.tui.widgets.preview import Charted

_MEANINGS = {
    "ruled out": "breaks a constraint",
    "not measured": "lacks a constraint's metric",
    "older": "from an older commit",
}


class HardwareView(SeriesView[Matrix, MatrixRow]):
    """One metric on every device, with its ratio to the baseline, which is the first column.

    * is the best in a row, n= counts runs, ○ is an older commit, and · not run. A term like latency_p99<10ms is a
    constraint.
    """

    label = "Hardware"
    lay_out = matrix_sheet
    DEFAULT_CSS = "HardwareView Preview > Horizontal { layout: vertical; } HardwareView Plot { max-height: 100%; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this cell"),
        key("m", "metric", "Metric", "Choose the metric"),
        key("b", "baseline", "Baseline", "Make this column the baseline"),
        key("B", "best", "Best batch", "Take each device's best over batch sizes, or not"),
    ]

    def __init__(self, scope: Scope) -> None:
        self._grid: GridWidget[MatrixRow] = GridWidget()
        super().__init__(scope, self._grid, plots=2)
        self._grid.is_marked = lambda row: any(c.standing and c.standing.series in scope.marks for c in row.cells)
        self._metric: str | None = None
        self._baseline: str | None = None
        self._best: Sequence[str] = ()

    @property
    def _cell(self) -> Cell | None:
        return self.item.cells[self._grid.column] if self.item else None

    def fetch(self) -> Matrix:
        """Give up the chosen baseline, then the metric, then `best`, if the filter has left them out."""
        choices: dict[str, Any] = {"best": self._best, "metric": self._metric, "baseline": self._baseline}
        while True:
            try:
                return self.scope.database.matrix(self.scope.where, ref=self.scope.ref, **choices)
            except UsageError as error:
                if isinstance(error, FilterError) or not choices:
                    raise
                choices.popitem()

    def tabulate(self, answer: Matrix) -> Table[MatrixRow]:
        """Work that ran on several devices comes first, since only it compares them."""
        table = matrix_table(answer, short_units=self.narrow)
        table.rows.sort(key=lambda row: (_device_count(row.item) < 2, row.item.cells[0].state == "not run"))
        return table

    def summary(self, answer: Matrix) -> Sequence[Part]:
        against = f"× against {answer.baseline or 'unknown'}" if len(answer.devices) > 1 else ""
        return [matrix_title(answer), (against, "dim")] if answer.rows else []

    def preview_row(self, item: MatrixRow) -> None:
        if not (self.answer and (cell := self._cell)):
            return
        matrix, scale = self.answer, row_scale(item)
        device, point = matrix.devices[self._grid.column], cell.standing.point if cell.standing else None
        mean = f"geometric mean {show_ratio(device.ratio)} over {device.matched:,} of {len(matrix.rows):,} rows"
        value = f"{scale.show(cell.value)} {show_spread(point.spread)}" if point and cell.value is not None else ""
        facts: list[Part] = [
            (value.strip(), "strong"),
            count(cell.runs, "run") if value else "",
            (f"! {cell.standing.failure}" if cell.standing and cell.state == "failed" else "", "bad"),
            (_MEANINGS.get(cell.state, ""), "doubt"),
            f"at {short_name(point.commit)}" if point and point.commit else "",
            (mean * bool(device.ratio and self._grid.column), "dim"),
            *((note, "doubt") for note in matrix.notes),
        ]
        self.preview.describe([(work_name(item.work, backend=True), "strong"), device.name or "unknown"], facts)
        devices = _overlaid(item, cell)
        bars = _bars(matrix, item, cell, dict(zip(devices, INKS, strict=False)))
        figure: Charted = BarChart(bars), None
        self.preview.plots[0].styles.height = len(bars) + 1
        self.preview.load(item.work, lambda: [figure, self._histories(devices)], at_once=[figure])

    def _histories(self, devices: Sequence[Series]) -> Charted:
        """Runs in a thread."""
        histories = [self.scope.history(series) for series in devices]
        found = overlay(histories, self.scope.database.overview(ref=self.scope.ref).commits)
        return found.chart() if len(found.slots) > 1 else None, None

    def words(self) -> list[str]:
        matrix = self.answer
        chosen = [*flag("--metric", matrix.metric), *flag("--baseline", matrix.baseline)] if matrix else []
        return ["matrix", *chosen, *flag("--best", "".join(matrix.best) if matrix else ""), *self.scope_words()]

    def target(self, item: MatrixRow) -> Target:
        if (standing := item.cells[self._grid.column].standing) is None:
            return Target(item.work)
        return Target(standing.series, run=None if standing.series.metric else standing.point.run_ids[0])

    def action_metric(self) -> None:
        def choose(metric: str) -> None:
            self._metric = metric
            self.reload()

        if self.answer and self.answer.metrics:
            choices = Table([Column("metric", shrinks=True)], [Row([metric], metric) for metric in self.answer.metrics])
            pick(self, "Metric, those on the most devices first", choices, choose)

    def action_baseline(self) -> None:
        if self.answer and self.item:
            self._baseline = self.answer.devices[self._grid.column].name or "unknown"
            self.reload()

    def action_best(self) -> None:
        self._best = () if self._best else ("batch_size",)
        self.reload()


def _device_count(row: MatrixRow) -> int:
    return sum(cell.state != "not run" for cell in row.cells)


def _overlaid(row: MatrixRow, chosen: Cell) -> list[Series]:
    """The first few devices' series, and always the cursor's. In the order of the columns, so that inks stay put."""
    measured = [cell.standing.series for cell in row.cells if cell.standing and cell.standing.series.metric]
    kept = measured[:MOST_OVERLAID]
    if chosen.standing and chosen.standing.series in measured[MOST_OVERLAID:]:
        kept[-1] = chosen.standing.series
    return kept


def _bars(matrix: Matrix, row: MatrixRow, chosen: Cell, inks: Mapping[Series, Tone]) -> list[Bar]:
    """A bar for each device, best first, in the same colour as its history."""
    scale, bars = row_scale(row), []
    for device, cell in zip(matrix.devices, row.cells, strict=True):
        name = "▸ " * (cell is chosen) + (device.name or "unknown")
        if cell.standing and cell.value is not None:
            caption = " ".join(filter(None, (scale.show(cell.value), show_ratio(cell.ratio), "* best" * cell.best)))
            bars.append(Bar(name, cell.value, caption, inks.get(cell.standing.series, "dim")))
        elif cell.state != "not run":
            bars.append(Bar(name, None, cell.state, "bad" if cell.state == "failed" else "dim"))
    sign = 1 if matrix.better == "lower" else -1
    return sorted(bars, key=lambda bar: (bar.value is None, sign * (bar.value or 0)))
