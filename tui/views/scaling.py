"""Scaling: throughput against batch size, one line for each device and precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from perfdb.queries.matrix.scaling import Curve, Rung, Scaling
from perfdb.records import Series
from perfdb.report.layouts.scaling import MARKERS, curve_groups, curve_names, rung_note, scaling_chart, scaling_sheet
from perfdb.report.sheet import Column, Sheet
from perfdb.terms.filters import exact_term, parse_filter
from perfdb.terms.units import show_change, show_value
from perfdb.tui.keys import key
from perfdb.tui.palette import INKS
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.listed import SeriesView
from perfdb.tui.widgets.line import Line
from perfdb.tui.widgets.plot import Plot
from perfdb.tui.widgets.rows import Cell, Row, Rows

_COLUMNS = (
    Column("curve", shrinks=True),
    Column("batch", numeric=True),
    Column("throughput", numeric=True),
    Column("per doubling", numeric=True),
    Column("latency", numeric=True, drop=1),
    Column("note", shrinks=True),
)


class CurveStop(NamedTuple):
    drawn: Sequence[Curve]
    """The curves that share its chart."""
    curve: Curve
    rung: Rung


class ScalingView(SeriesView[Scaling, CurveStop]):
    label = "Scaling"
    purpose = (
        "One benchmark's throughput at each batch size, with the gain for each doubling. "
        "! marks the first size that ran out of memory."
    )
    DEFAULT_CSS = "ScalingView Plot { margin: 1 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this size"),
        key("L", "log_axis", "Log axis", "Switch to a logarithmic axis, or back"),
    ]

    def __init__(self, scope: Scope, series: Series) -> None:
        super().__init__(scope)
        self.table.is_marked = lambda step: step.rung.standing.series in scope.marks
        self._series, self._plot, self._legend = series, Plot(), Line()
        self._logarithmic, self._placed = False, False

    def body(self) -> ComposeResult:
        yield from (self._legend, self._plot, self.table)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scaling"

    def fetch(self) -> Scaling:
        return self.scope.database.scaling(self._where(), ref=self.scope.ref)

    def present(self, answer: Scaling) -> None:
        self.headline(self._series.benchmark, *answer.constraints, *((note, "dim") for note in answer.notes))
        self.table.show(Rows(_COLUMNS, [row for group in curve_groups(answer) for row in _rows(group)]))
        if not self._placed:
            work = self._series.hardware, self._series.params
            found = [
                (row.item.rung.standing.series.hardware, row.item.rung.standing.series.params)
                for row in self.table.rows
            ]
            self.table.place_cursor(found.index(work) if work in found else 0)
        self._placed = True
        self.on_resize()
        self.on_moved()
        if not answer.curves:
            self.say_empty(*answer.notes, "Measure several sizes, as with: perfdb run torch MODEL --batch-size 1,2,4,8")

    def on_resize(self) -> None:
        most = 2 if self.has_class("-full") else max(2, self.app.size.height // 3)
        self.table.styles.height = min(self.table.length + 1, most)

    def preview_row(self, item: CurveStop) -> None:
        chart = scaling_chart(item.drawn)
        traces = [replace(trace, ink=ink) for trace, ink in zip(chart.traces, INKS, strict=False)]
        named = zip(curve_names(item.drawn), MARKERS, INKS, strict=False)
        self._legend.show(*((f"{marker} {name}   ", ink) for name, marker, ink in named))
        traces.append(traces.pop(next(i for i, curve in enumerate(item.drawn) if curve is item.curve)))
        chart = replace(chart, traces=tuple(traces), log=self._logarithmic)
        self._plot.show(chart, chart.labels.index(f"{item.rung.size:g}"))

    def words(self) -> list[str]:
        return ["matrix", "--across", "batch_size", "--where", self._where(), *flag("--ref", self.scope.ref)]

    def laid_out(self, answer: Scaling) -> tuple[Scaling, Sheet]:
        return answer, scaling_sheet(answer)

    def subject(self) -> Series | None:
        return self.item.rung.standing.series if self.item else None

    def lone_run(self) -> str | None:
        standing = self.item.rung.standing if self.item else None
        return standing.point.run_ids[0] if standing and not standing.series.metric else None

    def on_pointed(self) -> None:
        if step := self.item:
            size = sorted({rung.size for curve in step.drawn for rung in curve.rungs})[self._plot.cursor or 0]
            self.table.place_cursor(self.table.index_of((step.curve.work, size)) or 0)
            self.on_moved()

    def action_log_axis(self) -> None:
        self._logarithmic = not self._logarithmic
        self.on_moved()

    def _where(self) -> str:
        """Terms that pick a metric or a size would leave no curve."""
        kept = [
            t.text for t in parse_filter(self.scope.where) if t.key not in (None, "metric", "unit", "batch_size", "is")
        ]
        return " ".join([exact_term("benchmark", self._series.benchmark), *kept])


def _rows(group: Sequence[Curve]) -> list[Row[CurveStop]]:
    """A chart holds only so many curves, so the group is charted a few at a time."""
    rows, names, most = [], curve_names(group), len(MARKERS)
    for number, curve in enumerate(group):
        place = number % most
        drawn = group[number - place : number - place + most]
        for rung in curve.rungs:
            cells: list[Cell] = [
                (f"{MARKERS[place]} {names[number]}", INKS[place]),
                f"{rung.size:g}",
                ("" if rung.throughput is None else show_value(rung.throughput, curve.work.unit), "strong"),
                show_change(rung.gain),
                "" if rung.latency is None else show_value(rung.latency, "s"),
                rung_note(curve, rung),
            ]
            numbers = dict(enumerate((number, rung.size, rung.throughput, rung.gain, rung.latency)))
            rows.append(Row((curve.work, rung.size), CurveStop(drawn, curve, rung), cells, numbers))
    return rows
