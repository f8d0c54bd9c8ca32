"""`compare`, laid out."""

from collections import Counter

from perfdb.queries.comparison import Comparison, ComparisonRow, Side
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needs_backend, verdict_word, work_name
from perfdb.units import Scale, scale_for, show_change


def comparison_sheet(comparison: Comparison) -> Sheet:
    columns = (
        Column("verdict"),
        Column("benchmark", shrinks=True),
        Column("device", shrinks=True),
        Column("metric", shrinks=True),
        Column(comparison.base, numeric=True),
        Column(comparison.head, numeric=True),
        Column("change", numeric=True),
        Column("runs", numeric=True, drop=1),
        Column("note", drop=2),
    )
    backend = needs_backend([row.series for row in comparison.rows])
    rows = [_cells(row, backend) for row in comparison.rows if row.verdict != "same"]
    title = Toned(f"{comparison.base}..{comparison.head}: {headline(comparison)}", "strong")
    return [title, *comparison.notes, Table(columns, rows)]


def headline(comparison: Comparison) -> str:
    counts = Counter(row.verdict + "?" * row.suspect for row in comparison.rows)
    return " · ".join(f"{number:,} {word}" for word, number in counts.items()) or "nothing to compare"


def _cells(row: ComparisonRow, backend: bool) -> list[str | Toned]:
    scale = scale_for(row.series.unit, *(side.value for side in (row.base, row.head) if side))
    verdict = verdict_word(row.verdict, suspect=row.suspect)
    return [
        verdict,
        work_name(row.series, backend=backend),
        device_word(row.series),
        row.series.metric,
        _value(row.base, scale),
        _value(row.head, scale),
        Toned(show_change(row.change), verdict.tone),
        "+".join(str(side.runs if side else 0) for side in (row.base, row.head)),
        " ".join(row.notes),
    ]


def _value(side: Side | None, scale: Scale) -> str:
    return scale.show(side.value) if side else ""
