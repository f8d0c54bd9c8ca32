"""`compare`, laid out: what needs attention in a table, and the rest as counts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from perfdb.queries.compare.answer import Comparison, ComparisonRow
from perfdb.records import Series
from perfdb.report.layouts.compare_table import LONGEST_NAME, Room, comparison_table
from perfdb.report.renderers.narrow import wrapped
from perfdb.report.sheet import Sheet, Toned
from perfdb.safety.text import count, shorten
from perfdb.stats.verdicts.verdict import SAME_WITHIN
from perfdb.terms.units import show_change

Remarks = Mapping[Series, Sequence[str]]
"""Further notes on rows, which are then always shown."""

_MOST_SHOWN = {"unsure": 5, "still failing": 3, "added": 5, "missing": 20, "better": 30}
_MOST_DIFFERENCES = 8
_MOST_MEANS = 3
_LONGEST_NOTE = 400


def comparison_sheet(comparison: Comparison, room: Room | None = None) -> Sheet:
    room = room or Room()
    title = Toned(f"{span(comparison)}: {headline(comparison)}", "strong")
    return [*wrapped([title, *preamble(comparison)], room.width), *body(comparison, comparison.rows, {}, room)]


def span(comparison: Comparison) -> str:
    return "..".join(shorten(name, LONGEST_NAME) for name in (comparison.base, comparison.head) if name)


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


def body(comparison: Comparison, rows: Sequence[ComparisonRow], remarks: Remarks, room: Room) -> Sheet:
    """The table, its footnotes, and what was left out of it."""
    shown, followers, hidden = (list(rows), Counter[Series](), []) if room.everything else _folded(rows, remarks)
    if room.most_rows is not None:
        shown, hidden = shown[: room.most_rows], [*shown[room.most_rows :], *hidden]
    footnotes: dict[str, int] = {}
    marks = [
        ",".join(str(footnotes.setdefault(note, len(footnotes) + 1)) for note in _notes(row, remarks)) for row in shown
    ]
    table, shared = comparison_table(comparison, shown, followers, marks, room.width)
    if earlier := max((row.earlier_runs for row in shown), default=0):
        shared.append(f"Noise was learnt from up to {count(earlier, 'earlier run')}.")
    closing = [" ".join(shared), _means(comparison)]
    if any(followers[row.series] for row in shown):
        closing.insert(0, "+N: further metrics of the same runs, with the same finding.")
    if hidden and shown:
        closing.append(f"Not shown: {_counted(hidden, ', ')}. --all lists every row.")
    elif hidden:
        undecided = all(row.verdict != "same" for row in hidden)
        advice = Counter(note for row in hidden for note in row.notes if undecided).most_common(1)
        closing.append(" ".join([*(shorten(note, _LONGEST_NOTE) for note, _ in advice), "--all lists every row."]))
    notes = [f"[{number}] {shorten(note, _LONGEST_NOTE)}" for note, number in footnotes.items()]
    below = wrapped([*notes, *(Toned(line, "dim") for line in closing if line)], room.width)
    return ["", *table, *[""] * bool(below), *below] if shown else below


def _folded(
    rows: Sequence[ComparisonRow], remarks: Remarks
) -> tuple[list[ComparisonRow], Counter[Series], list[ComparisonRow]]:
    """The rows to show, how many others each stands for, and the rest."""
    shown: list[ComparisonRow] = []
    hidden: list[ComparisonRow] = []
    followers, seen = Counter[Series](), Counter[str]()
    leaders = {(_workload(row.series), row.series.metric): row.series for row in rows}
    small = len(rows) <= _MOST_SHOWN["unsure"]

    def leader(row: ComparisonRow) -> Series | None:
        found = leaders.get((_workload(row.series), row.follows or "")) if row.follows and not small else None
        return found if found and remarks.get(row.series) == remarks.get(found) else None

    for row in rows:
        if leader(row):
            continue
        kind = "still failing" if row.still_failing else row.verdict
        seen[kind] += 1
        wanted = seen[kind] <= _MOST_SHOWN.get(kind, len(rows)) and (small or _stands_out(row))
        (shown if wanted or row.series in remarks else hidden).append(row)
    visible = {row.series for row in shown}
    for row in rows:
        if (found := leader(row)) and found in visible:
            followers[found] += 1
        elif found:
            hidden.append(row)
    return shown, followers, hidden


def _stands_out(row: ComparisonRow) -> bool:
    if row.verdict != "unsure":
        return row.verdict != "same"
    return row.change is None or abs(row.change) >= (SAME_WITHIN if row.low is not None else SAME_WITHIN / 5)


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
    counts = Counter("still failing" if row.still_failing else row.verdict + "?" * row.suspect for row in rows)
    return between.join(f"{number:,} {word}" for word, number in counts.items())


def _workload(series: Series) -> object:
    return series.benchmark, series.backend, tuple(series.params.items()), series.hardware
