"""Hardware: benchmarks down, devices across, one metric."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar

from textual.binding import BindingType

from perfdb.errors import UsageError
from perfdb.git import short_name
from perfdb.queries.matrix.pivot import Cell, Matrix, MatrixRow
from perfdb.records import Series
from perfdb.report.charts.bars import Bar, draw_bars
from perfdb.report.charts.overlay import MARKERS, overlay
from perfdb.report.layouts.matrix import cell_text, matrix_sheet, matrix_title, row_scale, show_ratio
from perfdb.report.sheet import Column, Sheet
from perfdb.report.words import show_spread, work_name
from perfdb.terms.filters import FilterError
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.keys import key
from perfdb.tui.names import brief_unit, row_names
from perfdb.tui.palette import INKS, Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base import NARROW
from perfdb.tui.views.history import history_of
from perfdb.tui.views.listed import SeriesView
from perfdb.tui.widgets.grid import GridWidget
from perfdb.tui.widgets.preview import Charted
from perfdb.tui.widgets.rows import Row, Rows

_MEANINGS = {
    "ruled out": "breaks a constraint",
    "not measured": "lacks a constraint's metric",
    "older": "from an older commit",
}

Answer = tuple[Matrix, Rows[MatrixRow]]


class HardwareView(SeriesView[Answer, MatrixRow]):
    label = "Hardware"
    purpose = (
        "One metric on every device, with its ratio to the baseline, which is the first column. * is the best in a "
        "row, ○ a result of an older commit, and · not run. A filter such as latency_p99<10ms is a constraint."
    )
    DEFAULT_CSS = "HardwareView Preview > Horizontal { layout: vertical; } HardwareView Plot { max-height: 100%; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this cell"),
        key("m", "metric", "Metric", "Choose the metric"),
        key("b", "baseline", "Baseline", "Make this column the baseline"),
        key("B", "best", "Best batch", "Take each device's best over batch sizes, or not"),
    ]

    def __init__(self, scope: Scope) -> None:
        self._grid: GridWidget[MatrixRow] = GridWidget(lambda row, at: row.cells[at].state != "not run")
        super().__init__(scope, self._grid, plots=2)
        self._grid.is_marked = lambda row: any(c.standing and c.standing.series in scope.marks for c in row.cells)
        self._metric: str | None = None
        self._baseline: str | None = None
        self._best: Sequence[str] = ()

    @property
    def _cell(self) -> Cell | None:
        return self.item.cells[self._grid.column] if self.item else None

    def fetch(self) -> Answer:
        """The filter may have left out the chosen baseline, or the chosen metric."""
        ask = partial(self.scope.database.matrix, self.scope.where, ref=self.scope.ref)
        matrix = _first_usable(
            partial(ask, metric=self._metric, baseline=self._baseline, best=self._best),
            partial(ask, metric=self._metric, best=self._best),
            partial(ask, best=self._best),
            ask,
        )
        return matrix, _rows(matrix, narrow=self.app.size.width < NARROW)

    def present(self, answer: Answer) -> None:
        matrix, rows = answer
        against = f"× against {matrix.baseline or 'unknown'}" * (len(matrix.devices) > 1)
        self.headline(matrix_title(matrix, *rows.shared) if matrix.rows else "", (against, "dim"))
        self.show_rows(rows)
        if not matrix.rows:
            self.say_empty(*matrix.notes)

    def preview_row(self, item: MatrixRow) -> None:
        if not (self.answer and (cell := self._cell)):
            return
        matrix, scale = self.answer[0], row_scale(item)
        device, point = matrix.devices[self._grid.column], cell.standing.point if cell.standing else None
        mean = f"geometric mean {show_ratio(device.ratio)} over {device.matched:,} of {len(matrix.rows):,} rows"
        value = f"{scale.show(cell.value)} {show_spread(point.spread)}" if point and cell.value is not None else ""
        facts: list[Part] = [
            (value.strip(), "strong"),
            (f"! {cell.standing.failure}" if cell.standing and cell.state == "failed" else "", "bad"),
            (_MEANINGS.get(cell.state, ""), "doubt"),
            f"at {short_name(point.commit)}" if point and point.commit else "",
            (mean * bool(device.ratio and self._grid.column), "dim"),
            *((note, "doubt") for note in matrix.notes),
        ]
        self.preview.describe([(work_name(item.work, backend=True), "strong"), device.name or "unknown"], facts)
        devices = _overlaid(item, cell)
        bars = _bars(matrix, item, cell, dict(zip(devices, INKS, strict=False)))
        figure: Charted = partial(draw_bars, bars), None
        self.preview.plots[0].styles.height = len(bars) + 1
        self.preview.load(item.work, lambda: [figure, self._histories(devices)], at_once=[figure])

    def _histories(self, devices: Sequence[Series]) -> Charted:
        """Runs in a thread."""
        histories = [history_of(self.scope, series) for series in devices]
        found = overlay(histories, self.scope.database.overview(ref=self.scope.ref).commits)
        return found.chart(0, INKS) if len(found.slots) > 1 else None, None

    def words(self) -> list[str]:
        matrix = self.answer[0] if self.answer else None
        chosen = [*flag("--metric", matrix.metric), *flag("--baseline", matrix.baseline)] if matrix else []
        return ["matrix", *chosen, *flag("--best", "".join(matrix.best) if matrix else ""), *self.scope_words()]

    def laid_out(self, answer: Answer) -> tuple[Matrix, Sheet]:
        return answer[0], matrix_sheet(answer[0])

    def subject(self) -> Series | None:
        return self._cell.standing.series if self._cell and self._cell.standing else None

    def lone_run(self) -> str | None:
        standing = self._cell.standing if self._cell else None
        return standing.point.run_ids[0] if standing and not standing.series.metric else None

    def action_metric(self) -> None:
        def choose(metric: str) -> None:
            self._metric = metric
            self.reload()

        if self.answer and self.answer[0].metrics:
            choices = ((metric, [metric]) for metric in self.answer[0].metrics)
            pick(self, "Metric, those on the most devices first", [Column("metric", shrinks=True)], choices, choose)

    def action_baseline(self) -> None:
        if self.answer and self.item:
            self._baseline = self.answer[0].devices[self._grid.column].name or "unknown"
            self.reload()

    def action_best(self) -> None:
        self._best = () if self._best else ("batch_size",)
        self.reload()


def _first_usable(*questions: Callable[[], Matrix]) -> Matrix:
    for question in questions[:-1]:
        try:
            return question()
        except FilterError:
            raise
        except UsageError:
            continue
    return questions[-1]()


def _rows(matrix: Matrix, *, narrow: bool) -> Rows[MatrixRow]:
    """Work that ran on several devices comes first, since only it compares them."""
    columns = [Column("benchmark"), *(Column(device.name or "unknown", numeric=True) for device in matrix.devices)]
    scales, rows = [row_scale(row) for row in matrix.rows], []
    units = {scale.label for scale in scales}
    for row, name, scale in zip(matrix.rows, row_names([row.work for row in matrix.rows]), scales, strict=True):
        cells = [cell_text(cell, scale, (0, 5 * bool(cell.ratio))) for cell in row.cells]
        numbers = {at: cell.value for at, cell in enumerate(row.cells, 1)}
        named = (
            f"{name} ({brief_unit(scale.label) if narrow else scale.label})" if len(units) > 1 and scale.label else name
        )
        rows.append(Row(row.work, row, [named, *cells], numbers))
    rows.sort(key=lambda row: (_device_count(row.item) < 2, row.item.cells[0].state == "not run"))
    found = Rows(columns, rows)
    found.shared = list(units) if len(units) == 1 else []
    return found


def _device_count(row: MatrixRow) -> int:
    return sum(cell.state != "not run" for cell in row.cells)


def _overlaid(row: MatrixRow, chosen: Cell) -> list[Series]:
    """The first few devices' series, and always the cursor's. In the order of the columns, so that inks stay put."""
    measured = [cell.standing.series for cell in row.cells if cell.standing and cell.standing.series.metric]
    kept = measured[: len(MARKERS)]
    if chosen.standing and chosen.standing.series in measured[len(MARKERS) :]:
        kept[-1] = chosen.standing.series
    return kept


def _bars(matrix: Matrix, row: MatrixRow, chosen: Cell, inks: Mapping[Series, str]) -> list[Bar]:
    """A bar has the ink of its device's history."""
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
