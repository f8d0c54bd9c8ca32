"""Views that are a chart with a cursor: it moves, zooms, and changes its axis."""

from dataclasses import replace
from typing import ClassVar

from textual.binding import Binding, BindingType

from perfdb.report.charts import Chart
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope
from perfdb.tui.views.base.view import T, View
from perfdb.tui.widgets.plot import Plot

_FEWEST_IN_SIGHT = 5


class ChartedView(View[T]):
    """The base of views that are mostly one chart."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "move(-1)"),
        Binding("right,l", "move(1)"),
        Binding("shift+left,H", "move(-10)"),
        Binding("shift+right", "move(10)"),
        Binding("home,g", "end(-1)"),
        Binding("end,G", "end(1)"),
        key("plus,equals_sign", "zoom(0.5)", "Zoom", "Zoom in on the cursor"),
        key("minus", "zoom(2)", "", "Zoom out"),
        key("L", "log_axis", "Log axis", "Switch between a linear and a logarithmic axis"),
        key("0", "from_zero", "", "Start the axis at zero, or not"),
        key("z", "fill", "", "Fill the screen with the chart"),
    ]

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.plot = Plot()
        self.at = 0
        """The cursor, among all the chart's points."""
        self._chart: Chart | None = None
        self._window: Chart | None = None
        self._start, self._in_sight = 0, 0
        """The first point in sight, and how many are; 0 means all."""
        self._logarithmic = self._from_zero = False

    def read_out(self) -> None:
        """Say what is under the cursor. It is called whenever the cursor moves."""
        raise NotImplementedError

    def set_chart(self, chart: Chart | None, at: int = 0) -> None:
        """Show a chart, with the cursor at this point."""
        self._chart, self._window = chart, None
        self.go_to(at)

    def axis_notes(self) -> list[Part]:
        """Words for the headline on how the axis or the zoom differs from the usual."""
        chart = self._chart
        if chart is None:
            return []
        hidden = sum(v is not None and v <= 0 for t in chart.traces for v in t.values) if self._logarithmic else 0
        notes = {
            "log axis" + f", without {hidden:,} at or below zero" * bool(hidden): self._logarithmic,
            "from zero": self._from_zero,
            f"zoomed to {self._in_sight:,} points": self._in_sight,
        }
        return [(note, "doubt") for note, applies in notes.items() if applies]

    def go_to(self, index: int) -> None:
        """Move the cursor, and scroll a zoomed chart to keep it in sight."""
        if (chart := self._chart) is None:
            self.plot.show(None)
            return
        total = len(chart.labels)
        self.at, wide = max(0, min(index, total - 1)), min(self._in_sight or total, total)
        start = max(0, min(max(self._start, self.at - wide + 1), self.at, total - wide))
        if self._window is None or start != self._start:
            axis = replace(chart, log=self._logarithmic, from_zero=self._from_zero)
            self._start, self._window = start, axis.between(start, start + wide)
        self.plot.show(self._window, self.at - start)
        self.read_out()

    def on_pointed(self) -> None:
        self.go_to(self._start + (self.plot.cursor or 0))

    def action_move(self, by: int) -> None:
        self.go_to(self.at + by)

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self._chart.labels if self._chart else ()))

    def action_zoom(self, factor: float) -> None:
        total = len(self._chart.labels if self._chart else ())
        wide = max(_FEWEST_IN_SIGHT, round((self._in_sight or total) * factor))
        self._in_sight, self._start = wide * (wide < total), self.at - wide // 2
        self.set_chart(self._chart, self.at)

    def action_log_axis(self) -> None:
        self._logarithmic, self._from_zero = not self._logarithmic, False
        self.set_chart(self._chart, self.at)

    def action_from_zero(self) -> None:
        self._logarithmic, self._from_zero = False, not self._from_zero
        self.set_chart(self._chart, self.at)
