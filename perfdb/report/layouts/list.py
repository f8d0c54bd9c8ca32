"""`list`, laid out."""

from collections.abc import Sequence

from perfdb.git import short_name
from perfdb.queries.list import Listing, ListRow
from perfdb.report.renderers.narrow import wrapped
from perfdb.report.renderers.text import least_width, render_text
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needing_backend, show_spread, sparkline, verdict_word, work_name
from perfdb.safety.text import count
from perfdb.terms.units import scale_for

_COLUMNS: Sequence[Column] = (
    Column("benchmark"),
    Column("hardware"),
    Column("metric", shrinks=True),
    Column("latest", numeric=True),
    Column("unit"),
    Column("spread", numeric=True, drop=3),
    Column("trend", drop=2),
    Column("commit"),
    Column("run"),
    Column("note"),
)
_RESULT = slice(2, 7)
_INDENT = "    "


def listing_sheet(listing: Listing, width: int | None = None) -> Sheet:
    """Where a terminal would cut names or notes short, they go above their results, in full."""
    if not listing.rows:
        return listing.notes
    alike = needing_backend([row.series for row in listing.rows])
    shown = count(listing.total, "series", "series")
    total = shown if len(listing.rows) == listing.total else f"{len(listing.rows):,} of {shown}"
    table = Table(_COLUMNS, [_cells(row, row.series.benchmark in alike) for row in listing.rows])
    body = _under_headings(listing.rows, table, width) if width and least_width(table) > width else [table]
    return [*body, Toned(total, "dim"), *listing.notes]


def _under_headings(rows: Sequence[ListRow], table: Table, width: int) -> Sheet:
    results = Table(_COLUMNS[_RESULT], [cells[_RESULT] for cells in table.rows])
    titles, *lines = render_text([results], width=width - len(_INDENT)).splitlines()
    groups: dict[tuple[str, str], list[Toned]] = {}
    for row, line in zip(rows, lines, strict=True):
        groups.setdefault(_heading(row), []).append(Toned(_INDENT + line, "bad" if row.latest.value is None else ""))
    sheet = [Toned(_INDENT + titles, "dim")]
    for (name, origin), own in groups.items():
        sheet += [*wrapped([Toned(name, "strong"), Toned(f"  {origin}", "dim")], width), *own]
    return sheet


def _heading(row: ListRow) -> tuple[str, str]:
    latest, series = row.latest, row.series
    device = series.hardware or "unknown hardware"
    origin = device, series.backend, short_name(latest.commit), f"run {latest.run_ids[0][:8]}", _note(row)
    return work_name(series), " · ".join(filter(None, origin))


def _note(row: ListRow) -> str:
    return row.aside or (row.latest.failure or "")[:40]


def _cells(row: ListRow, backend: bool) -> list[str | Toned]:
    value = row.latest.value
    scale = scale_for(row.series.unit, value or 0)
    return [
        work_name(row.series, backend=backend),
        device_word(row.series),
        row.series.metric,
        verdict_word("failed") if value is None else scale.number(value),
        "" if value is None else scale.label,
        show_spread(row.latest.spread),
        sparkline(row.trend) if len(row.trend) > 1 else "",
        short_name(row.latest.commit),
        Toned(row.latest.run_ids[0][:8], "dim"),
        _note(row),
    ]
