"""Hardware: the grid of `perfdb matrix`, with keys to change its axes."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from textual.binding import BindingType

from perfdb.git import short_name
from perfdb.queries.matrix.answer import Cell, Matrix, MatrixRow
from perfdb.queries.matrix.labels import label
from perfdb.records import Series
from perfdb.report.charts import INKS, Bar, BarChart
from perfdb.report.layouts.browse.overlay import MOST_OVERLAID, overlay
from perfdb.report.layouts.choose.matrix import matrix_sheet, matrix_subject, matrix_title, runs_legend
from perfdb.report.layouts.choose.matrix_table import MatrixTables, show_ratio
from perfdb.report.renderers.cells import written
from perfdb.report.renderers.widths import MeasuredTable, total_width
from perfdb.report.sheet import Table, Tone
from perfdb.report.words import show_spread
from perfdb.safety.text import count
from perfdb.terms.units import Scale
from perfdb.tui.dialogs.picker import pick_word
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base.listed import SeriesView
from perfdb.tui.views.base.view import Target, with_fewer_choices
from perfdb.tui.widgets.grid import GridWidget
from perfdb.tui.widgets.preview import Charted

_MARGINS = 4
_MEANINGS = {
    "ruled out": "breaks a constraint",
    "not measured": "lacks a constraint's metric",
    "older": "from an older commit",
}


class HardwareView(SeriesView[Matrix, MatrixRow]):
    """One metric in a table of any two axes: by default benchmarks down, and across the devices or whatever varies.

    Ratios are to the first column. * is the best, n= counts runs, ○ is an older commit, and · not run. A term like
    latency_p99<10ms is a constraint.
    """

    label = "Hardware"
    lay_out = matrix_sheet
    DEFAULT_CSS = "HardwareView Preview > Horizontal { layout: vertical; } HardwareView Plot { max-height: 100%; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this cell"),
        key("m", "metric", "Metric", "Choose the metric"),
        key("x", "swap", "Swap", "Swap the rows and the columns"),
        key("f", "frontier", "Frontier", "Show the frontier of throughput against latency"),
        key("c", "axis('columns')", "Columns", "Choose what goes across"),
        key("C", "axis('rows')", "Rows", "Choose what goes down"),
        key("b", "baseline", "Baseline", "Make this column the baseline"),
        key("B", "best", "Best batch", "Take each column's best over batch sizes, or not"),
        key("a", "everything", "All", "Show side experiments too, or not"),
    ]

    def __init__(self, scope: Scope) -> None:
        self._grid: GridWidget[MatrixRow] = GridWidget()
        super().__init__(scope, self._grid, plots=2)
        self._grid.is_marked = lambda row: any(c.standing and c.standing.series in scope.marks for c in row.cells)
        self._choices: dict[str, Any] = {}
        """The arguments of `matrix` that keys have set, the latest last."""
        self._used: Mapping[str, Any] = {}
        self._tables = MatrixTables(Matrix())

    @property
    def _cell(self) -> Cell | None:
        return self.item.cells[self._grid.column] if self.item else None

    def fetch(self) -> Matrix:
        def ask(choices: Mapping[str, Any]) -> Matrix:
            self._used = choices
            return self.scope.database.matrix(self.scope.where, ref=self.scope.ref, **choices)

        return with_fewer_choices(ask, self._choices)

    def tabulate(self, answer: Matrix) -> Table[MatrixRow]:
        """Work that ran in several columns comes first, since only it compares them."""
        if not answer.rows:
            return Table((), ())
        table = MatrixTables(answer).whole(short_units=self.narrow)
        measured = MeasuredTable(table)
        measured.fold_titles()
        if table.plainer and total_width(measured.natural) > self.app.size.width - _MARGINS:
            table = table.plainer
        table.rows.sort(key=lambda row: (_filled(row.item) < 2, row.item.cells[0].state == "not run"))
        return table

    def summary(self, answer: Matrix) -> Sequence[Part]:
        if not answer.rows:
            return []
        tables = MatrixTables(answer)
        return [matrix_title(tables), matrix_subject(tables), (runs_legend(tables) * bool(tables.runs), "dim")]

    def present(self, answer: Matrix) -> None:
        self._tables = MatrixTables(answer)

    def preview_row(self, item: MatrixRow) -> None:
        if not (self.answer and (cell := self._cell)):
            return
        matrix, scale, place = self.answer, self._tables.scales[item.unit], self._grid.column
        point, (ratio, matched) = cell.standing.point if cell.standing else None, self._tables.means[place]
        mean = f"geometric mean {show_ratio(ratio)} over {matched:,} of {len(matrix.rows):,} rows"
        value = f"{scale.show(cell.value)} {show_spread(point.spread)}" if point and cell.value is not None else ""
        facts: list[Part] = [
            (value.strip(), "strong"),
            f"{show_ratio(cell.ratio)} {matrix.columns[0].name}" if cell.ratio and place else "",
            count(cell.runs, "run") if value else "",
            f"scaling efficiency {cell.efficiency.share:,.0%}" if cell.efficiency else "",
            (f"! {cell.standing.failure}" if cell.standing and cell.state == "failed" else "", "bad"),
            (_MEANINGS.get(cell.state, ""), "doubt"),
            f"at {short_name(point.commit)}" if point and point.commit else "",
            (mean * bool(ratio and place), "dim"),
            *((note, "doubt") for note in matrix.notes),
        ]
        name = written(self.table.rows[self.table.cursor].cells[0]).text
        self.preview.describe([(name, "strong"), matrix.columns[place].name, label(cell.chosen)], facts)
        devices = _overlaid(item, cell)
        bars = _bars(matrix, item, scale, cell, dict(zip(devices, INKS, strict=False)))
        figure: Charted = BarChart(bars), None
        self.preview.plots[0].styles.height = len(bars) + 1
        self.preview.load((item.facts, item.unit), lambda: [figure, self._histories(devices)], at_once=[figure])

    def _histories(self, devices: Sequence[Series]) -> Charted:
        """Runs in a thread."""
        histories = [self.scope.history(series) for series in devices]
        found = overlay(histories, self.scope.database.overview(ref=self.scope.ref).commits)
        return found.chart() if len(found.slots) > 1 else None, None

    def words(self) -> list[str]:
        chosen = {"metric": self.answer.metric, **self._used} if self.answer else {}
        words = [word for name, value in chosen.items() if name != "everything" for word in flag(f"--{name}", value)]
        return ["matrix", *words, *["--all"] * ("everything" in chosen), *self.scope_words()]

    def target(self, item: MatrixRow) -> Target:
        cells = (item.cells[self._grid.column], *item.cells)
        standing = next(cell.standing for cell in cells if cell.standing)
        return Target(standing.series, run=None if standing.series.metric else standing.point.run_ids[0])

    def action_metric(self) -> None:
        if self.answer:
            title = "Metric, those on the most devices first"
            pick_word(self, title, "metric", self.answer.metrics, lambda metric: self._choose(metric=metric))

    def action_axis(self, axis: str) -> None:
        def choose(chosen: str) -> None:
            other = "rows" if axis == "columns" else "columns"
            kept = ",".join(name for name in self._choices.get(other, "").split(",") if name != chosen)
            self._choose(**{other: kept, axis: chosen}, baseline="")

        if self.answer:
            pick_word(self, f"What goes {'across' if axis == 'columns' else 'down'}", "key", self.answer.axes, choose)

    def action_swap(self) -> None:
        if self.answer and self.answer.rows:
            self._choose(rows=",".join(self.answer.column_keys), columns=",".join(self.answer.row_keys), baseline="")

    def action_baseline(self) -> None:
        if self.answer and self.item:
            self._choose(baseline=self.answer.columns[self._grid.column].name)

    def action_best(self) -> None:
        self._choose(best="" if "best" in self._choices else "batch_size")

    def action_everything(self) -> None:
        self._choose(everything="everything" not in self._choices)

    def _choose(self, **choices: object) -> None:
        """An empty choice goes back to the default."""
        kept = {name: value for name, value in self._choices.items() if name not in choices}
        self._choices = kept | {name: value for name, value in choices.items() if value}
        self.reload()


def _filled(row: MatrixRow) -> int:
    return sum(cell.state != "not run" for cell in row.cells)


def _overlaid(row: MatrixRow, chosen: Cell) -> list[Series]:
    """The first few devices' series, and always the cursor's. In the order of the columns, so that inks stay put."""
    measured = [cell.standing.series for cell in row.cells if cell.standing and cell.standing.series.metric]
    kept = measured[:MOST_OVERLAID]
    if chosen.standing and chosen.standing.series in measured[MOST_OVERLAID:]:
        kept[-1] = chosen.standing.series
    return kept


def _bars(matrix: Matrix, row: MatrixRow, scale: Scale, chosen: Cell, inks: Mapping[Series, Tone]) -> list[Bar]:
    """A bar for each column, best first, in the same colour as its history."""
    bars = []
    for column, cell in zip(matrix.columns, row.cells, strict=True):
        name = "▸ " * (cell is chosen) + column.name
        if cell.standing and cell.value is not None:
            caption = " ".join(filter(None, (scale.show(cell.value), show_ratio(cell.ratio), "* best" * cell.best)))
            bars.append(Bar(name, cell.value, caption, inks.get(cell.standing.series, "dim")))
        elif cell.state != "not run":
            bars.append(Bar(name, None, cell.state, "bad" if cell.state == "failed" else "dim"))
    sign = 1 if matrix.better == "lower" else -1
    return sorted(bars, key=lambda bar: (bar.value is None, sign * (bar.value or 0)))
