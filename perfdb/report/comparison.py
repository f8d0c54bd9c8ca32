"""`compare`, laid out: what needs attention in a table, and the rest as counts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from perfdb.analysis.verdicts import SAME_WITHIN
from perfdb.filters import series_fact
from perfdb.params import show_params
from perfdb.queries.comparison import Comparison, ComparisonRow
from perfdb.records import Series
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, needs_backend, show_spread, verdict_word, work_name
from perfdb.text import count, shorten
from perfdb.units import scale_for, show_change

Remarks = Mapping[Series, Sequence[str]]
"""Further notes on rows, which are then always shown."""

_MOST_SHOWN = {"unsure": 5, "added": 5, "missing": 20, "better": 30}
_MOST_DIFFERENCES = 8
_MOST_MEANS = 3
_LONGEST_NAME = 120
_LONGEST_NOTE = 400


def comparison_sheet(comparison: Comparison, *, everything: bool = False, most: int | None = None) -> Sheet:
    title = Toned(f"{span(comparison)}: {headline(comparison)}", "strong")
    return [title, *preamble(comparison), *body(comparison, comparison.rows, {}, everything=everything, most=most)]


def span(comparison: Comparison) -> str:
    return "..".join(shorten(name, _LONGEST_NAME) for name in (comparison.base, comparison.head) if name)


def headline(comparison: Comparison) -> str:
    return _counted(comparison.rows, " · ") or "nothing to compare"


def preamble(comparison: Comparison) -> list[str]:
    """What must be known before the table is believed."""
    lines = [shorten(note, _LONGEST_NOTE) for note in comparison.notes]
    shown = [
        f"{shorten(one.key, 40)} {shorten(one.base, 40)} → {shorten(one.head, 40)}"
        for one in comparison.differences[:_MOST_DIFFERENCES]
    ]
    if rest := len(comparison.differences) - len(shown):
        shown.append(f"{rest:,} more in --format json")
    return [*lines, f"The environment differs: {' · '.join(shown)}"] if shown else lines


def body(
    comparison: Comparison, rows: Sequence[ComparisonRow], remarks: Remarks, *, everything: bool, most: int | None
) -> Sheet:
    """The table, its footnotes, and what was left out of it."""
    shown, followers, hidden = (list(rows), Counter[Series](), []) if everything else _folded(rows, remarks)
    if most is not None:
        shown, hidden = shown[:most], [*shown[most:], *hidden]
    footnotes: dict[str, int] = {}
    marks = [
        ",".join(str(footnotes.setdefault(note, len(footnotes) + 1)) for note in _notes(row, remarks)) for row in shown
    ]
    table, shared = _table(comparison, shown, followers, marks)
    closing = [f"[{number}] {shorten(note, _LONGEST_NOTE)}" for note, number in footnotes.items()]
    if any(followers[row.series] for row in shown):
        closing.append("+N: further metrics of the same runs that moved alike.")
    closing += filter(None, (shared, _means(comparison)))
    if hidden:
        closing.append(f"Not shown: {_counted(hidden, ', ')}. --all lists every row.")
    if not shown and (advice := Counter(note for row in hidden for note in row.notes).most_common(1)):
        closing.append(shorten(advice[0][0], _LONGEST_NOTE))
    return [*(["", table, ""] if shown else []), *(Toned(line, "" if line[0] == "[" else "dim") for line in closing)]


def row_name(row: ComparisonRow, *, backend: bool) -> str:
    """What the two sides share, then how they differ: `bert fp16 b32→b64`."""
    new, old = row.series, row.base_series or row.series
    shared = replace(new, params={key: value for key, value in new.params.items() if old.params.get(key) == value})
    own = [show_params({k: v for k, v in one.params.items() if k not in shared.params}) for one in (old, new)]
    name = work_name(shared, backend=backend and old.backend == new.backend)
    return f"{name} {own[0] or 'none'}→{own[1] or 'none'}" if any(own) else name


def _folded(
    rows: Sequence[ComparisonRow], remarks: Remarks
) -> tuple[list[ComparisonRow], Counter[Series], list[ComparisonRow]]:
    """The rows to show, how many others each stands for, and the rest."""
    shown, hidden, followers, seen = [], [], Counter[Series](), Counter[str]()
    leaders = {(_workload(row.series), row.series.metric): row.series for row in rows}
    small = len(rows) <= _MOST_SHOWN["unsure"]

    def leader(row: ComparisonRow) -> Series | None:
        found = leaders.get((_workload(row.series), row.follows or "")) if row.follows and not small else None
        return found if found and remarks.get(row.series) == remarks.get(found) else None

    for row in rows:
        if leader(row):
            continue
        seen[row.verdict] += 1
        wanted = seen[row.verdict] <= _MOST_SHOWN.get(row.verdict, len(rows)) and (small or _stands_out(row))
        (shown if wanted or row.series in remarks else hidden).append(row)
    visible = {row.series for row in shown}
    for row in rows:
        if (found := leader(row)) in visible:
            followers[found] += 1
        elif found:
            hidden.append(row)
    return shown, followers, hidden


def _stands_out(row: ComparisonRow) -> bool:
    if row.verdict != "unsure":
        return row.verdict != "same"
    return row.change is None or abs(row.change) >= (SAME_WITHIN if row.low is not None else SAME_WITHIN / 5)


def _table(
    comparison: Comparison, rows: Sequence[ComparisonRow], followers: Counter[Series], marks: Sequence[str]
) -> tuple[Table, str]:
    """A column that would be the same in every row is said once, below."""
    backend = needs_backend([row.series for row in comparison.rows if not row.base_series and row.head])
    backend = backend or len({row.series.backend for row in rows if row.base_series}) > 1
    devices, runs = [_device(row, comparison) for row in rows], [_runs(row) for row in rows]
    one_device = len(set(devices)) == 1
    one_count = len(rows) > 1 and len(set(filter(None, runs))) == 1
    old, new = (comparison.base, comparison.head) if len(comparison.base + comparison.head) <= 22 else ("base", "head")
    columns = (
        Column("verdict"),
        Column("benchmark", shrinks=True),
        Column("device", shrinks=True),
        Column("metric", shrinks=True),
        Column(f"{old} → {new}", numeric=True, drop=2),
        Column("change", numeric=True),
        Column("95%", numeric=True, drop=1),
        Column("runs", numeric=True, drop=3),
        Column(""),
    )
    cells = []
    for row, device, counts, mark in zip(rows, devices, runs, marks, strict=True):
        verdict, more = verdict_word(row.verdict, suspect=row.suspect), followers[row.series]
        cells.append(
            [
                verdict,
                shorten(row_name(row, backend=backend), _LONGEST_NAME),
                "" if one_device else shorten(device, _LONGEST_NAME),
                shorten(row.series.metric, _LONGEST_NAME) + f" +{more}" * bool(more),
                _values(row),
                Toned(show_change(row.change), verdict.tone),
                Toned(_interval(row), "dim"),
                Toned("" if one_count else counts, "dim"),
                mark and f"[{mark}]",
            ]
        )
    shared = [f"On {shorten(devices[0], _LONGEST_NAME)}."] if one_device and devices[0] not in ("", "unknown") else []
    if one_count:
        shared.append(f"Runs: {max(runs)}.")
    if earlier := max((row.earlier_runs for row in rows), default=0):
        shared.append(f"Noise was learnt from up to {count(earlier, 'earlier run')}.")
    return Table(columns, cells), " ".join(shared)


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


def _notes(row: ComparisonRow, remarks: Remarks) -> list[str]:
    accepted = [f"Accepted: {row.accepted}"] if row.accepted else []
    return list(dict.fromkeys([*remarks.get(row.series, ()), *accepted, *row.notes]))


def _means(comparison: Comparison) -> str:
    shown = [
        f"{shorten(mean.metric, 40)} {show_change(mean.change)} ({mean.matched:,} of {mean.total:,})"
        for mean in comparison.means[:_MOST_MEANS]
        if mean.matched > 1
    ]
    return f"Geometric mean: {' · '.join(shown)}" if shown else ""


def _counted(rows: Iterable[ComparisonRow], between: str) -> str:
    counts = Counter(row.verdict + "?" * row.suspect for row in rows)
    return between.join(f"{number:,} {word}" for word, number in counts.items())


def _workload(series: Series) -> object:
    return series.benchmark, series.backend, tuple(series.params.items()), series.hardware
