"""`history`, laid out."""

from perfdb.git import short_name
from perfdb.queries.history import History, SeriesHistory
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import series_title, show_spread
from perfdb.times import show_time
from perfdb.units import scale_for

_COLUMNS = (
    Column("commit"),
    Column("time", drop=2),
    Column("value", numeric=True),
    Column("spread", numeric=True),
    Column("runs", numeric=True),
    Column("run", drop=1),
    Column("subject", shrinks=True),
)


def history_sheet(history: History) -> Sheet:
    return [*(block for one in history.histories for block in _one(one)), *history.notes]


def _one(history: SeriesHistory) -> Sheet:
    scale = scale_for(history.series.unit, *(point.value or 0 for point in history.points))
    rows: list[list[str | Toned]] = [
        [
            short_name(point.commit) or "(none)",
            show_time(point.time),
            Toned("! failed", "bad") if point.value is None else scale.show(point.value),
            show_spread(point.spread),
            str(len(point.values)),
            Toned(point.run_ids[0][:8], "dim"),
            point.failure or (point.commit.subject if point.commit else ""),
        ]
        for point in history.points
    ]
    return [Toned(series_title(history.series), "strong"), Table(_COLUMNS, rows), *history.notes, ""]
