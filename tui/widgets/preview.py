"""The pane under a table: the cursor row in full and, where there is room, its history."""

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.timer import Timer

from perfdb.queries.history import History
from perfdb.records import Series
from perfdb.report.history import history_chart
from perfdb.report.sheet import Toned
from perfdb.tui.names import metric_title, work_title
from perfdb.tui.scope import Scope, ask
from perfdb.tui.widgets.line import Line, Part, dotted
from perfdb.tui.widgets.plot import Plot

_SETTLE_SECONDS = 0.05
"""A held key passes many rows, and only the last needs a chart."""


class Preview(Vertical):
    DEFAULT_CSS = """
    Preview { height: auto; border-top: solid $foreground 20%; }
    Preview > Plot { height: 10; padding-top: 1; }
    """

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope
        self._title, self._facts, self._plot = Line(), Line(), Plot(classes="when-tall")
        self._series: Series | None = None
        self._timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (self._title, self._facts, self._plot)

    def show(self, series: Series, *facts: Part) -> None:
        self._title.show(*dotted([Toned(metric_title(series), "strong"), work_title(series)]))
        self._facts.show(*dotted(facts))
        if series != self._series:
            self._series = series
            self._plot.show(None)
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_SETTLE_SECONDS, lambda: self._load(series))

    def _load(self, series: Series) -> None:
        database, ref = self._scope.database, self._scope.ref
        ask(self, lambda: database.history([series], ref=ref), self._draw, lambda error: self._facts.show(str(error)))

    def _draw(self, found: History) -> None:
        if found.histories and found.histories[0].series == self._series:
            self._plot.show(history_chart(found.histories[0]))
