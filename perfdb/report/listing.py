"""`list`, laid out."""

from perfdb.git import short_name
from perfdb.queries.listing import Listing, ListRow
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needs_backend, show_spread, sparkline, work_name
from perfdb.text import count
from perfdb.units import scale_for

_COLUMNS = (
    Column("benchmark", shrinks=True),
    Column("device", shrinks=True),
    Column("metric", shrinks=True),
    Column("latest", numeric=True),
    Column("unit"),
    Column("spread", numeric=True, drop=3),
    Column("trend", drop=2),
    Column("commit", shrinks=True),
    Column("run", drop=1),
    Column("note", drop=4),
)


def listing_sheet(listing: Listing) -> Sheet:
    if not listing.rows:
        return listing.notes
    backend = needs_backend([row.series for row in listing.rows])
    shown = count(listing.total, "series", "series")
    total = shown if len(listing.rows) == listing.total else f"{len(listing.rows):,} of {shown}"
    return [Table(_COLUMNS, [_cells(row, backend) for row in listing.rows]), Toned(total, "dim"), *listing.notes]


def _cells(row: ListRow, backend: bool) -> list[str | Toned]:
    value = row.latest.value
    scale = scale_for(row.series.unit, value or 0)
    return [
        work_name(row.series, backend=backend),
        device_word(row.series),
        row.series.metric,
        Toned("failed", "bad") if value is None else scale.number(value),
        "" if value is None else scale.label,
        show_spread(row.latest.spread),
        sparkline(row.trend) if len(row.trend) > 1 else "",
        short_name(row.latest.commit),
        Toned(row.latest.run_ids[0][:8], "dim"),
        row.aside or (row.latest.failure or "")[:40],
    ]
