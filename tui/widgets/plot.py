"""The widget that shows a chart."""

import math

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from perfdb.report.charts import BarChart, Chart, Histograms, Scatter
from perfdb.report.renderers.bars import draw_bars, draw_histograms
from perfdb.report.renderers.plot import Drawing, draw
from perfdb.report.renderers.scatter import draw_scatter
from perfdb.tui.palette import strip_of

NO_BRAILLE = "-no-braille"
"""The CSS class that the application has while charts are drawn without braille."""

AnyChart = Chart | BarChart | Histograms | Scatter


class Pointed(Message):
    """A click moved the cursor."""


class Plot(Widget):
    """Draws a chart at the widget's size. A click moves its cursor, if it has one."""

    DEFAULT_CSS = "Plot { height: 1fr; padding: 0 1; }"
    ALLOW_SELECT = False
    chart: AnyChart | None = None
    cursor: int | None = None
    _drawing: Drawing | None = None
    _drawn_for: object = None

    def show(self, chart: AnyChart | None, cursor: int | None = None) -> None:
        """Show this chart, with the cursor at one of its labels."""
        if chart is not self.chart or cursor != self.cursor:
            self.chart, self.cursor, self._drawing = chart, cursor, None
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if self.cursor is not None and self._drawing and (columns := self._drawing.columns):
            x, y = event.get_content_offset_capture(self)
            spots = list(zip(columns, self._drawing.heights or [y] * len(columns), strict=True))
            # A cell is twice as tall as it is wide.
            nearest = min(spots, key=lambda spot: math.hypot(spot[0] - x, 2 * (spot[1] - y)))
            self.show(self.chart, spots.index(nearest))
            self.post_message(Pointed())

    def render_line(self, y: int) -> Strip:
        size, braille = self.size, not self.app.has_class(NO_BRAILLE)
        if self.chart and (self._drawing is None or self._drawn_for != (size, braille)):
            self._drawn_for = size, braille
            if isinstance(self.chart, Chart):
                self._drawing = draw(self.chart, size.width, size.height, self.cursor, braille=braille)
            elif isinstance(self.chart, Scatter):
                self._drawing = draw_scatter(self.chart, size.width, size.height, self.cursor, braille=braille)
            elif isinstance(self.chart, BarChart):
                self._drawing = draw_bars(self.chart, size.width, size.height)
            else:
                self._drawing = draw_histograms(self.chart, size.width, size.height)
        return strip_of(self, self._drawing.rows[y] if self._drawing and y < len(self._drawing.rows) else ())
