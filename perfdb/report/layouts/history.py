"""`history`, laid out."""

import math

from perfdb.git import short_name
from perfdb.queries.history import History, SeriesHistory
from perfdb.queries.series.points import Point
from perfdb.report.charts.plot import Chart, Mark, Trace, draw
from perfdb.report.layouts.changes import change_story, change_word
from perfdb.report.sheet import Column, Sheet, Table, Toned, Verbatim
from perfdb.report.words import series_title, show_spread
from perfdb.terms.times import show_time
from perfdb.terms.units import scale_for, show_change

_COLUMNS = (
    Column("commit"),
    Column("time", drop=2),
    Column("value", numeric=True),
    Column("spread", numeric=True),
    Column("runs", numeric=True),
    Column("change"),
    Column("run", drop=1),
    Column("subject", shrinks=True),
)
_MOST_CHARTS = 4
_CHART_HEIGHT = 12
_WIDEST_CHART = 100


def history_sheet(history: History, chart_width: int | None = None) -> Sheet:
    """With a width, the first few series that have two points or more get a chart."""
    drawable = [i for i, one in enumerate(history.histories) if len(one.points) > 1] if chart_width else []
    drawn = drawable[:_MOST_CHARTS]
    blocks = [block for i, one in enumerate(history.histories) for block in _one(one, chart_width if i in drawn else 0)]
    if len(drawn) < len(drawable):
        blocks.append(Toned(f"The first {len(drawn)} series have charts. Narrow the filter to chart others.", "dim"))
    return [*blocks, *history.notes]


def history_chart(history: SeriesHistory, *, in_full: bool = False) -> Chart:
    """A failure is marked `!`, a value that is not finite `?`, a step by its verdict, and a drift by arrows.

    In full, its points are joined and each change has a line with its size. Else it is dots, which need no plotext.
    """
    points = history.points
    values = tuple(point.value for point in points)
    marks = []
    for turn in sorted(history.turns, key=lambda turn: turn.change.kind):
        word = change_word(turn.change)
        symbol = word.text[0] if turn.change.kind == "step" else "↗" if (turn.change.change or 0) > 0 else "↘"
        marks += [Mark(turn.start, symbol, word.tone)] * (turn.start != turn.index)
        marks.append(Mark(turn.index, symbol, word.tone, show_change(turn.change.change) * in_full))
    marks += [Mark(i, "?", "doubt") for i, value in enumerate(values) if value is not None and not math.isfinite(value)]
    marks += [Mark(i, "!", "bad") for i, point in enumerate(points) if point.failure is not None]
    return Chart(tuple(map(point_name, points)), (Trace(values, joined=in_full),), history.series.unit, tuple(marks))


def point_key(point: Point) -> str:
    """Its commit's full name; or its run's id, where it has none."""
    return point.commit.name if point.commit else point.run_ids[0]


def place_of(history: SeriesHistory, key: str) -> int | None:
    return next((index for index, point in enumerate(history.points) if point_key(point) == key), None)


def point_name(point: Point) -> str:
    """Its commit; or its day, or its run, where it has none."""
    return short_name(point.commit) or show_time(point.time)[:10] or point.run_ids[0][:8]


def _one(history: SeriesHistory, chart_width: int | None) -> Sheet:
    scale = scale_for(history.series.unit, *(point.value or 0 for point in history.points))
    marked = _turn_cells(history)
    rows: list[list[str | Toned]] = [
        [
            short_name(point.commit) or "(none)",
            show_time(point.time),
            Toned("! failed", "bad") if point.value is None else scale.show(point.value),
            show_spread(point.spread),
            str(len(point.values)),
            marked.get(index, ""),
            Toned(point.run_ids[0][:8], "dim"),
            point.failure or (point.commit.subject if point.commit else ""),
        ]
        for index, point in enumerate(history.points)
    ]
    chart = []
    if chart_width:
        chart = [Verbatim([*draw(history_chart(history), min(chart_width, _WIDEST_CHART), _CHART_HEIGHT).lines(), ""])]
    stories = [line for turn in history.turns for line in change_story(turn.change)]
    return [Toned(series_title(history.series), "strong"), *chart, Table(_COLUMNS, rows), *stories, *history.notes, ""]


def _turn_cells(history: SeriesHistory) -> dict[int, Toned]:
    cells: dict[int, Toned] = {}
    for turn in sorted(history.turns, key=lambda turn: turn.change.kind):
        word, size = change_word(turn.change), show_change(turn.change.change)
        cells |= dict.fromkeys(range(turn.start, turn.index), Toned("┊ drift", "dim"))
        cells[turn.index] = Toned(f"{word.text} {size}", word.tone)
    return cells
