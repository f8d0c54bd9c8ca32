"""A chart with a cursor, or any other drawing."""

from collections.abc import Callable

from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from perfdb.report.charts.plot import Chart, Drawing, draw
from perfdb.tui.widgets.strips import strip_of

NO_BRAILLE = "-no-braille"
"""The class that the application wears while charts are to do without braille."""

Figure = Chart | Callable[[int, int], Drawing]
"""The function is given a width and a height."""


class Pointed(Message):
    """A click moved the cursor."""


class Plot(Widget):
    DEFAULT_CSS = "Plot { height: 1fr; padding: 0 1; }"
    ALLOW_SELECT = False
    figure: Figure | None = None
    cursor: int | None = None
    _drawing: Drawing | None = None
    _drawn_for: object = None

    def show(self, figure: Figure | None, cursor: int | None = None) -> None:
        if figure is not self.figure or cursor != self.cursor:
            self.figure, self.cursor, self._drawing = figure, cursor, None
            self.refresh()

    def on_click(self, event: events.Click) -> None:
        if self.cursor is not None and self._drawing and (columns := self._drawing.columns):
            x = event.get_content_offset_capture(self).x
            self.show(self.figure, min(range(len(columns)), key=lambda i: abs(columns[i] - x)))
            self.post_message(Pointed())

    def render_line(self, y: int) -> Strip:
        size, braille = self.size, not self.app.has_class(NO_BRAILLE)
        if self.figure and (self._drawing is None or self._drawn_for != (size, braille)):
            self._drawn_for = size, braille
            if isinstance(self.figure, Chart):
                self._drawing = draw(self.figure, size.width, size.height, self.cursor, braille=braille)
            else:
                self._drawing = self.figure(size.width, size.height)
        return strip_of(self, self._drawing.rows[y] if self._drawing and y < len(self._drawing.rows) else ())
