"""Views that are a table over a preview of its cursor row."""

from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import BindingType

from perfdb.records import Series
from perfdb.report.layouts.history import history_chart, place_of
from perfdb.tui.keys import key
from perfdb.tui.scope import Scope, tell
from perfdb.tui.views.base import TALL, T, View
from perfdb.tui.widgets.preview import Charted, Preview
from perfdb.tui.widgets.rows import Rows
from perfdb.tui.widgets.table import TableWidget

Item = TypeVar("Item")
_PREVIEW_TEXT = 3
_MOST_MARKS = 4


class ListedView(View[T], Generic[T, Item]):
    """It gives `preview_row` and `action_enter` too."""

    DEFAULT_CSS = "ListedView.-full Preview { height: 1fr; }"
    chart_share: ClassVar[float] = 0.4
    """Of a tall screen, what the preview keeps however long the table is."""

    def __init__(self, scope: Scope, table: TableWidget[Item] | None = None, plots: int = 1) -> None:
        super().__init__(scope)
        self.table: TableWidget[Item] = table or TableWidget()
        self.preview = Preview(scope, plots)

    def preview_row(self, item: Item) -> None:
        raise NotImplementedError

    def action_enter(self) -> None:
        raise NotImplementedError

    @property
    def item(self) -> Item | None:
        return None if self.answer is None else self.table.current

    def body(self) -> ComposeResult:
        yield from (self.table, self.preview)

    def show_rows(self, rows: Rows[Item]) -> None:
        self.table.show(rows)
        self.on_resize()
        self.on_moved()

    def reserved_lines(self) -> int:
        """Between the headline and the table."""
        return 0

    def on_resize(self) -> None:
        """A short table leaves the rest to the chart."""
        room = self.app.size.height - 3 - self.reserved_lines() - bool(self.scope.where)
        room = min(room, self.size.height - 1 - self.reserved_lines()) if self.size.height else room
        preview = max(_PREVIEW_TEXT, round(room * self.chart_share) * (self.app.size.height >= TALL))
        self.table.styles.height = 2 if self.has_class("-full") else max(2, min(self.table.length + 1, room - preview))

    def on_moved(self) -> None:
        if (item := self.item) is not None:
            self.preview_row(item)

    def on_chosen(self) -> None:
        self.action_enter()

    def action_fill(self) -> None:
        super().action_fill()
        self.on_resize()


class SeriesView(ListedView[T, Item]):
    """Each of its rows or cells is a series, which leads to a history."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "History", "Open the history of this series"),
        key("space", "mark", "Mark", "Mark this series, to overlay it in a history"),
        key("s", "scaling", "Scaling", "Show throughput against batch size"),
        key("z", "fill", "", "Fill the screen with the chart"),
    ]

    def place(self) -> str:
        """The commit, or the run, at which the subject's history opens; by default its newest."""
        return ""

    def lone_run(self) -> str | None:
        """The run to open where the subject has no history to show it in."""
        return None

    def beside(self) -> list[Series]:
        """What to overlay on the subject's history, besides the marked series."""
        return []

    def history_figure(self, series: Series, place: str) -> Charted:
        """Runs in a thread."""
        from perfdb.tui.views.history import history_of

        history = history_of(self.scope, series)
        return (history_chart(history, in_full=True), place_of(history, place)) if history.points else (None, None)

    def action_enter(self) -> None:
        from perfdb.tui.views.history import HistoryView
        from perfdb.tui.views.run import RunView

        if (series := self.subject()) and (run := self.lone_run()):
            self.open(RunView(self.scope, [run], series.metric))
        elif series and series.metric:
            self.open(HistoryView(self.scope, series, self.place(), self.beside()))

    def action_mark(self) -> None:
        series, marks = self.subject(), self.scope.marks
        if series in marks:
            marks.remove(series)
        elif len(marks) == _MOST_MARKS:
            tell(self, f"A chart holds {_MOST_MARKS} series. Press u to clear the marks.")
        elif series and series.metric:
            marks.append(series)
        self.table.refresh()

    def action_scaling(self) -> None:
        from perfdb.tui.views.scaling import ScalingView

        if series := self.subject():
            self.open(ScalingView(self.scope, series))
