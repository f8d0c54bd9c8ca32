"""History: one series, commit by commit."""

from collections.abc import Hashable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from perfdb.queries.history import SeriesHistory
from perfdb.queries.points import Point
from perfdb.records import Series
from perfdb.report.history import history_chart, point_name
from perfdb.report.sheet import Column, Toned
from perfdb.report.words import show_spread
from perfdb.text import count
from perfdb.times import show_time
from perfdb.tui.names import metric_title, work_title
from perfdb.tui.scope import Scope
from perfdb.tui.views.base import Open, View
from perfdb.tui.widgets.line import Line, dotted
from perfdb.tui.widgets.plot import Plot
from perfdb.tui.widgets.rows import Row, Rows
from perfdb.tui.widgets.table import Table
from perfdb.units import Scale, scale_for, show_value

_COLUMNS = (
    Column("commit"),
    Column("time", drop=2),
    Column("value", numeric=True),
    Column("spread", numeric=True),
    Column("runs", numeric=True, drop=1),
    Column("subject", shrinks=True),
)
_VALUE, _SPREAD = 2, 3


class HistoryView(View[SeriesHistory]):
    label = "History"
    filtered = False
    DEFAULT_CSS = """
    HistoryView Plot { margin-top: 1; }
    HistoryView Table { height: 9; margin-top: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h,down,j", "move(-1)", "Older"),
        Binding("right,l,up,k", "move(1)", "Newer"),
        Binding("pagedown", "move(-10)", "Ten older", show=False),
        Binding("pageup", "move(10)", "Ten newer", show=False),
        Binding("home,g", "end(-1)", "Oldest", show=False),
        Binding("end,G", "end(1)", "Newest", show=False),
        Binding("space", "mark", "Mark"),
        Binding("d", "diff", "Diff", tooltip="Against the marked commit, or else the one before"),
        Binding("0", "zero", "From zero"),
    ]

    def __init__(self, scope: Scope, series: Series, commit: str = "") -> None:
        """The cursor starts at the commit of that short name, or else at the newest."""
        super().__init__(scope)
        self._history, self._start = SeriesHistory(series, (), ()), commit
        self._plot, self._reading, self._details = Plot(), Line(), Line()
        self._table: Table[int] = Table()
        self._table.can_focus = False
        self._table.add_class("when-tall")
        self._work = Line()
        self._marked: Point | None = None
        self._from_zero = False

    @property
    def _point(self) -> Point | None:
        return None if self._plot.cursor is None else self._history.points[self._plot.cursor]

    def body(self) -> ComposeResult:
        yield from (self._work, self._plot, self._reading, self._details, self._table)

    def fetch(self) -> SeriesHistory:
        series = self._history.series
        found = self.scope.database.history([series], ref=self.scope.ref).histories
        return found[0] if found else SeriesHistory(series, (), ["No run of it has given a result: see perfdb list."])

    def present(self, answer: SeriesHistory) -> None:
        was, points, self._history = self._point, answer.points, answer
        self.headline(metric_title(answer.series))
        self._work.show(work_title(answer.series))
        if not points:
            self._plot.show(None)
            self.say(" ".join(["This series has no history.", *answer.notes]))
            return
        here = (
            i for i, one in enumerate(points) if (_key(one) == _key(was) if was else point_name(one) == self._start)
        )
        scale = scale_for(answer.series.unit, *(point.value or 0 for point in points))
        self._table.show(Rows(_COLUMNS, reversed([_row(i, point, scale) for i, point in enumerate(points)])))
        self._plot.chart = history_chart(answer, from_zero=self._from_zero)
        self._go_to(next(here, len(points) - 1))

    def on_moved(self) -> None:
        if (index := self._table.current) is not None:
            self._go_to(index)

    def on_pointed(self) -> None:
        self.action_move(0)

    def action_move(self, by: int) -> None:
        if self._plot.cursor is not None:
            self._go_to(min(max(self._plot.cursor + by, 0), len(self._history.points) - 1))

    def action_end(self, direction: int) -> None:
        self.action_move(direction * len(self._history.points))

    def action_zero(self) -> None:
        self._from_zero = not self._from_zero
        self._plot.show(history_chart(self._history, from_zero=self._from_zero), self._plot.cursor)

    def action_mark(self) -> None:
        if point := self._point:
            self._marked = None if self._marked and _key(self._marked) == _key(point) else point
            self.action_move(0)

    def action_diff(self) -> None:
        from perfdb.tui.views.diff import DiffView  # Each of the two opens the other.

        names = [point.commit.name if point.commit else "" for point in self._history.points]
        at = self._plot.cursor or 0
        marked = self._marked.commit.name if self._marked and self._marked.commit else None
        other = names.index(marked) if marked in names and marked != names[at] else at - 1
        if other < 0 or not (names[other] and names[at]):
            self.notify("A diff needs two commits. Move to a later one, or mark another with space.")
            return
        self.post_message(Open(DiffView(self.scope, f"{names[min(at, other)]}..{names[max(at, other)]}")))

    def _go_to(self, index: int) -> None:
        point, unit = self._history.points[index], self._history.series.unit
        self._plot.show(self._plot.chart, index)
        self._table.place_cursor(next(i for i, row in enumerate(self._table.rows) if row.item == index))
        value = "" if point.value is None else f"{show_value(point.value, unit)} {show_spread(point.spread)}".strip()
        reading: list[str | Toned] = [
            Toned(f"◆ {point_name(point)}", "strong"),
            Toned(value, "strong"),
            Toned("" if point.failure is None else f"! failed: {point.failure}", "bad"),
            point.commit.subject if point.commit else "no commit",
        ]
        details = [
            Toned(f"marked {point_name(self._marked)}" if self._marked else "", "good"),
            *(Toned(note, "doubt") for note in self._history.notes),
            Toned(f"{index + 1:,} of {len(self._history.points):,}", "dim"),
            Toned(show_time(point.time), "dim"),
            Toned(f"{count(len(point.run_ids), 'run')}: perfdb show {point.run_ids[0][:8]}", "dim"),
        ]
        self._reading.show(*dotted(reading))
        self._details.show("  ", *dotted(details))


def _key(point: Point) -> Hashable:
    return point.commit.name if point.commit else point.run_ids[0]


def _row(index: int, point: Point, scale: Scale) -> Row[int]:
    cells: list[str | Toned] = [
        point_name(point),
        Toned(show_time(point.time), "dim"),
        Toned("! failed", "bad") if point.value is None else scale.show(point.value),
        Toned(show_spread(point.spread), "dim"),
        Toned(str(len(point.values)), "dim"),
        point.failure or (point.commit.subject if point.commit else ""),
    ]
    return Row(_key(point), index, cells, {_VALUE: point.value, _SPREAD: point.spread})
