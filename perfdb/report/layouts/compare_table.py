"""The rows of a comparison as a table; where that is too wide, under a heading for each benchmark."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from perfdb.queries.compare.answer import Comparison, ComparisonRow
from perfdb.records import Series
from perfdb.report.renderers.narrow import fits, under_headings
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needing_backend, show_spread, verdict_word, work_name
from perfdb.safety.text import shorten
from perfdb.terms.filters import series_fact
from perfdb.terms.params import show_params
from perfdb.terms.units import scale_for, show_change

LONGEST_NAME = 120


@dataclass(frozen=True, slots=True)
class Room:
    """How much to show, and in what space."""

    everything: bool = False
    most_rows: int | None = None
    width: int | None = None


def comparison_table(
    comparison: Comparison,
    rows: Sequence[ComparisonRow],
    followers: Counter[Series],
    marks: Sequence[str],
    width: int | None,
) -> tuple[Sheet, list[str]]:
    """Also what would be the same in every row, to be said once."""
    alone = [row for row in comparison.rows if not row.base_series and (row.head or comparison.head_commit)]
    alike = needing_backend([row.series for row in alone])
    paired = [replace(row.series, params={}, hardware=None) for row in rows if row.base_series]
    alike |= needing_backend(paired)
    devices, runs = {_device(row, comparison) for row in rows}, {_runs(row) for row in rows} - {""}
    one_device, one_count = len(devices) == 1, len(runs) == 1 and sum(bool(_runs(row)) for row in rows) > 1
    cells: list[list[str | Toned]] = []
    for row, mark in zip(rows, marks, strict=True):
        verdict, more = verdict_word(row.verdict, suspect=row.suspect), followers[row.series]
        backend = row.series.benchmark in alike
        names = row_name(row, backend=backend), "" if one_device else _device(row, comparison), row.series.metric
        name, device, metric = (shorten(name, LONGEST_NAME) for name in names)
        figures = _values(row), Toned(show_change(row.change), verdict.tone), Toned(_interval(row), "dim")
        counts = Toned("" if one_count else _runs(row), "dim")
        cells.append([verdict, name, device, metric + f" +{more}" * bool(more), *figures, counts, mark and f"[{mark}]"])
    shared = [f"On {shorten(name, LONGEST_NAME)}." for name in devices if one_device and name not in ("", "unknown")]
    shared += [f"{counts} runs each." for counts in runs if one_count]
    table = Table(_columns(comparison), cells)
    return [table] if width is None or fits(table, width) else under_headings(table, width), shared


def row_name(row: ComparisonRow, *, backend: bool) -> str:
    """What the two sides share, then how they differ: `bert fp16 b32→b64`."""
    new, old = row.series, row.base_series or row.series
    shared = replace(new, params={key: value for key, value in new.params.items() if old.params.get(key) == value})
    own = [show_params({k: v for k, v in one.params.items() if k not in shared.params}) for one in (old, new)]
    name = work_name(shared, backend=backend and old.backend == new.backend)
    return f"{name} {own[0] or 'none'}→{own[1] or 'none'}" if any(own) else name


def _columns(comparison: Comparison) -> list[Column]:
    short = comparison.base and len(comparison.base + comparison.head) <= 18
    return [
        Column("verdict"),
        Column("benchmark", shrinks=True),
        Column("hardware", shrinks=True),
        Column("metric", shrinks=True),
        Column(f"{comparison.base} → {comparison.head}" if short else "base → head", numeric=True, drop=1),
        Column("change", numeric=True),
        Column("95%", numeric=True),
        Column("runs", numeric=True, drop=2),
        Column(""),
    ]


def _device(row: ComparisonRow, comparison: Comparison) -> str:
    old, new = (series_fact(one, "hardware") for one in (row.base_series or row.series, row.series))
    if new in (comparison.base, comparison.head):
        return ""
    return device_word(row.series) if old == new else f"{old or 'unknown'}→{new or 'unknown'}"


def _runs(row: ComparisonRow) -> str:
    return f"{row.base.runs}+{row.head.runs}" if row.base and row.head else ""


def _values(row: ComparisonRow) -> str:
    scale = scale_for(row.series.unit, *(side.value for side in (row.base, row.head) if side))
    if row.head:
        return f"{scale.number(row.base.value) if row.base else 'none'} → {shorten(scale.show(row.head.value), 40)}"
    return f"{shorten(scale.show(row.base.value), 40)} → none" if row.base else ""


def _interval(row: ComparisonRow) -> str:
    if row.low is None or row.high is None or not row.high - row.low >= 0:
        return ""
    return show_spread((row.high - row.low) / 2) if row.high - row.low < 200 else "wide"
