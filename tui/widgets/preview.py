"""The pane under a table: the cursor row in full and, where there is room, its charts."""

from collections.abc import Callable, Hashable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from perfdb.report.renderers.plot import load_plotter
from perfdb.tui.palette import Part, painted
from perfdb.tui.scope import Scope
from perfdb.tui.widgets.line import Line, dotted
from perfdb.tui.widgets.plot import AnyChart, Plot

_SETTLE_SECONDS = 0.04
"""A held key passes many rows, and only the last needs a chart."""

Charted = tuple[AnyChart | None, int | None]
"""A chart, and where its cursor stands."""


class Caption(Line):
    """A rule across the screen, with a title in it."""

    DEFAULT_CSS = "Caption { padding: 0; text-overflow: clip; }"

    def render(self) -> Text:
        dark, width = self.app.current_theme.dark, self.size.width
        title = painted(dark, ("── ", "faint"), *self._parts)
        title.truncate(width, overflow="ellipsis")
        return title + painted(dark, (" " + "─" * width, "faint"))


class Preview(Vertical):
    """A title, two lines of facts, and one or more charts side by side."""

    DEFAULT_CSS = """
    Preview { height: 1fr; }
    Preview > .facts { height: 2; text-wrap: wrap; }
    Preview > Horizontal { height: 1fr; }
    Preview Plot { width: 1fr; }
    Preview Plot.-unused { display: none; }
    """

    def __init__(self, scope: Scope, plots: int = 1) -> None:
        super().__init__()
        self._scope = scope
        self._caption, self._facts = Caption(), Line(classes="facts")
        self.plots = [Plot(classes="when-wide" if place else "") for place in range(plots)]
        self._subject: Hashable = None

    def compose(self) -> ComposeResult:
        yield from (self._caption, self._facts, Horizontal(*self.plots))

    def describe(self, title: Sequence[Part], facts: Sequence[Part]) -> None:
        """Set the title and the facts."""
        self._caption.show(*dotted(title))
        self._facts.show(*dotted(facts))

    def draw(self, *charts: Charted) -> None:
        """Show these charts, one for each plot."""
        for place, plot in enumerate(self.plots):
            plot.show(*(charts[place] if place < len(charts) else (None, None)))
            plot.set_class(0 < len(charts) <= place, "-unused")

    def load(self, subject: Hashable, charts: Callable[[], Sequence[Charted]], at_once: Sequence[Charted] = ()) -> None:
        """Fetch charts in a thread and show them. Meanwhile `at_once` replaces the charts of another subject."""
        if subject != self._subject:
            self._subject = subject
            self.draw(*at_once)

        def gather() -> Sequence[Charted]:
            found = charts()
            load_plotter()
            return found

        self._scope.ask(
            self, gather, lambda found: self.draw(*found), lambda _: self.draw(), lane="detail", delay=_SETTLE_SECONDS
        )
