"""Scaling: throughput against batch size, one line for each device and precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from perfdb.queries.matrix.scaling import Scaling
from perfdb.records import Series
from perfdb.report.layouts.choose.scaling import CurvePoint, curve_groups, scaling_chart, scaling_sheet, scaling_table
from perfdb.report.sheet import Table
from perfdb.terms.filters import exact_term, parse_filter
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base.listed import SeriesView
from perfdb.tui.views.base.view import Target
from perfdb.tui.widgets.line import Line
from perfdb.tui.widgets.plot import Plot


class ScalingView(SeriesView[Scaling, CurvePoint]):
    """One benchmark's throughput at each batch size, with the gain for each doubling.

    ! marks the first size that ran out of memory.
    """

    label = "Scaling"
    lay_out = scaling_sheet
    DEFAULT_CSS = "ScalingView Plot { margin: 1 0; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this size"),
        key("L", "log_axis", "Log axis", "Switch to a logarithmic axis, or back"),
    ]

    def __init__(self, scope: Scope, series: Series) -> None:
        super().__init__(scope)
        self._series, self._plot, self._legend = series, Plot(), Line()
        self._logarithmic, self._placed = False, False

    def body(self) -> ComposeResult:
        yield from (self._legend, self._plot, self.table)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "scaling"

    def fetch(self) -> Scaling:
        return self.scope.database.scaling(self._where(), ref=self.scope.ref)

    def tabulate(self, answer: Scaling) -> Table[CurvePoint]:
        return scaling_table(answer.across, curve_groups(answer))

    def summary(self, answer: Scaling) -> Sequence[Part]:
        return [self._series.benchmark, *answer.constraints, *((note, "dim") for note in answer.notes)]

    def why_empty(self, answer: Scaling) -> Sequence[str]:
        return [*answer.notes, "Measure several sizes, as with: perfdb run torch MODEL --batch-size 1,2,4,8"]

    def present(self, answer: Scaling) -> None:
        """The cursor starts on the series that the view was opened from."""
        if not self._placed:
            self._placed, start = True, (self._series.hardware, self._series.params)
            series = [row.item.rung.standing.series for row in self.table.rows]
            self.table.place_cursor(next((i for i, one in enumerate(series) if (one.hardware, one.params) == start), 0))

    def on_resize(self) -> None:
        most = 2 if self.has_class("-full") else max(2, self.app.size.height // 3)
        self.table.styles.height = min(self.table.length + 1, most)

    def preview_row(self, item: CurvePoint) -> None:
        chart = replace(scaling_chart(item.charted), log=self._logarithmic)
        self._legend.show(*((f"{name}   ", ink) for name, ink in chart.legend()))
        self._plot.show(chart.following(item.charted.index(item.curve)), chart.labels.index(f"{item.rung.size:g}"))

    def words(self) -> list[str]:
        return ["matrix", "--across", "batch_size", "--where", self._where(), *flag("--ref", self.scope.ref)]

    def target(self, item: CurvePoint) -> Target:
        standing = item.rung.standing
        return Target(standing.series, run=None if standing.series.metric else standing.point.run_ids[0])

    def on_pointed(self) -> None:
        if point := self.item:
            size = sorted({rung.size for curve in point.charted for rung in curve.rungs})[self._plot.cursor or 0]
            self.table.place_cursor(self.table.index_of((point.curve.work, size)) or 0)
            self.on_moved()

    def action_log_axis(self) -> None:
        self._logarithmic = not self._logarithmic
        self.on_moved()

    def _where(self) -> str:
        """The filter without its terms on a metric or a size, which would leave no curve."""
        kept = [
            t.text for t in parse_filter(self.scope.where) if t.key not in (None, "metric", "unit", "batch_size", "is")
        ]
        return " ".join([exact_term("benchmark", self._series.benchmark), *kept])
