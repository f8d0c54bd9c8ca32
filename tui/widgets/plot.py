"""A chart, with a cursor."""

from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from perfdb.report.charts import Chart, Drawing, draw
from perfdb.tui.palette import style_of


class Pointed(Message):
    """A click moved the cursor."""


class Plot(Widget):
    DEFAULT_CSS = "Plot { height: 1fr; padding: 0 1; }"
    ALLOW_SELECT = False
    chart: Chart | None = None
    cursor: int | None = None
    _drawing: Drawing | None = None

    def show(self, chart: Chart | None, cursor: int | None = None) -> None:
        self.chart, self.cursor = chart, cursor
        self.on_resize()

    def on_resize(self) -> None:
        self._drawing = None
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        if self.cursor is not None and self._drawing and (columns := self._drawing.columns):
            x = event.get_content_offset_capture(self).x
            self.show(self.chart, min(range(len(columns)), key=lambda i: abs(columns[i] - x)))
            self.post_message(Pointed())

    def render_line(self, y: int) -> Strip:
        if self._drawing is None and self.chart:
            self._drawing = draw(self.chart, self.size.width, self.size.height, self.cursor)
        spans = self._drawing.rows[y] if self._drawing and y < len(self._drawing.rows) else ()
        base, dark = self.rich_style, self.app.current_theme.dark
        segments = [Segment(text, base + style_of(tone, dark)) for text, tone in spans]
        return Strip(segments).adjust_cell_length(self.size.width, base)
