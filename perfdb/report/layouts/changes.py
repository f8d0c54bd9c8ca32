"""`changes`, laid out. The dashboard uses the same words."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from perfdb.git import short_name
from perfdb.queries.changes.answer import Change, Changes, Finding
from perfdb.queries.series.distinctions import Distinctions, in_brief
from perfdb.records import Commit
from perfdb.report.renderers.narrow import fits, under_headings, wrapped
from perfdb.report.sheet import Column, Sheet, Table, Toned, Verbatim
from perfdb.report.words import device_word, needing_backend, show_spread, sparkline, verdict_word, work_name
from perfdb.safety.text import count, shorten
from perfdb.terms.times import show_age
from perfdb.terms.units import scale_for, show_change

_COLUMNS = (
    Column("verdict"),
    Column("benchmark", shrinks=True),
    Column("hardware", shrinks=True),
    Column("metric", shrinks=True),
    Column("change", numeric=True),
    Column("level", numeric=True, drop=2),
    Column("noise", numeric=True, drop=4),
    Column("held", numeric=True, drop=3),
    Column("trend", drop=1),
)
_SHOWN_A_FINDING = 4
_MOST_FINDINGS = 25


def changes_sheet(changes: Changes, *, everything: bool = False, width: int | None = None) -> Sheet:
    """A heading for each finding, over its largest few changes."""
    findings = changes.findings if everything else changes.findings[:_MOST_FINDINGS]
    alike = needing_backend([row.series for row in changes.rows])
    sheet: list[str | Toned | Table | Verbatim] = [*wrapped([Toned(headline(changes), "strong")], width)]
    for finding in findings:
        entries = _entries(finding, everything)
        shown = entries if everything else _examples(entries)
        rows = [_cells(entry, changes.distinctions, entry[0].series.benchmark in alike) for entry in shown]
        sheet += ["", *wrapped([finding_title(finding)], width), *_table(rows, width)]
        if hidden := len(finding.changes) - sum(map(len, shown)):
            sheet.append(Toned(f"and {hidden:,} more; --all lists them", "dim"))
        sheet += wrapped((Toned(note, "doubt") for note in _remarks(finding)), width)
    if hidden := len(changes.findings) - len(findings):
        sheet += ["", Toned(f"and {count(hidden, 'more finding')}; --all lists them, and since:7d narrows them", "dim")]
    notes = [*changes.notes]
    if any(change.suspect for finding in findings for change in finding.changes):
        notes.append("A verdict with ? rests on few runs. Measure again to confirm it.")
    if changes.too_new and not changes.steady and not changes.findings:
        notes.append("A history needs about six commits. For two of them: perfdb compare --commit A..B")
    return [*sheet, *[""] * bool(notes and findings), *wrapped(notes, width)]


def _table(rows: Sequence[Sequence[str | Toned]], width: int | None) -> Sheet:
    """A name cut in the middle often loses what tells it from its neighbour, so long ones go on lines of their own."""
    kept = sum(not column.drop for column in _COLUMNS)
    if width is None or fits(Table(_COLUMNS[:kept], [row[:kept] for row in rows]), width):
        return [Table(_COLUMNS, rows)]
    return under_headings(Table(_COLUMNS, rows), width)


def headline(changes: Changes) -> str:
    """`At e44a7b2 (main, 2 h ago): 2 worse · 1 failed · 208 steady`. It counts series."""
    states = Counter(state for state, _ in dict.fromkeys((change_state(row), row.series) for row in changes.rows))
    states.update(
        {"steady": changes.steady, "too new to judge": changes.too_new, "in no known order": changes.unordered}
    )
    counts = " · ".join(f"{number:,} {state}" for state, number in states.items() if number) or "no changes"
    if changes.newest is None:
        return counts
    context = ", ".join(filter(None, (changes.ref, show_age(changes.newest_time, time.time()))))
    return f"At {short_name(changes.newest)}{f' ({context})' if context else ''}: {counts}"


def change_word(change: Change) -> Toned:
    word = verdict_word(change.verdict, suspect=change.suspect)
    return Toned(word.text, "dim") if change.undone or change.accepted is not None else word


def change_range(change: Change) -> str:
    """`31aa0f2..9f31c0e (3 commits)`; a run stands in where there is no commit."""
    ends = [_end(change.previous, change.previous_run), _end(change.commit, change.run)]
    width = f" ({count(change.commits, 'commit')})" if change.commits else ""
    return "..".join(filter(None, ends)) + width


def change_levels(change: Change) -> str:
    """`4.100 → 4.610 ms`."""
    if change.before is None:
        return ""
    scale = scale_for(change.series.unit, change.before, change.after or 0)
    if change.after is None:
        return f"was {scale.show(change.before)}"
    return f"{scale.number(change.before)} → {scale.show(change.after)}"


def change_story(change: Change) -> list[Toned]:
    """A step or a drift in two short lines."""
    word, points = change_word(change), count(change.held, "point")
    facts = [change_levels(change), f"over {points}" if change.kind == "drift" else f"held for {points}"]
    facts += ["since undone"] * change.undone + [f"noise {_noise(change)}"] * bool(_noise(change))
    facts += [f"accepted: {change.accepted}"] * (change.accepted is not None)
    opening = f"{word.text} {show_change(change.change)}: {change.kind} in {change_range(change)}"
    return [Toned(opening, word.tone), Toned(f"  {', '.join(facts)}", "dim")]


def finding_title(finding: Finding) -> Toned:
    """`9 worse in 4c09e7f..9d64e2b (1 commit): Fuse the mask`. The range is the narrowest, for a step."""
    lead = finding.lead
    pick = max if lead.kind == "drift" else min
    ranged = pick(finding.changes, key=lambda change: (change.commits or 0) if change.previous else float("inf"))
    verdicts = Counter(change.verdict + "?" * change.suspect for change in finding.changes)
    what = " and ".join(f"{number:,} {'drifted ' * (lead.kind == 'drift')}{word}" for word, number in verdicts.items())
    subject = lead.commit.subject if lead.commit and lead.kind != "drift" else ""
    where = f"{'in' if ranged.previous or ranged.previous_run else 'at'} {change_range(ranged)}"
    title = f"{what} {where}{', accepted' * (lead.accepted is not None)}{', since undone' * lead.undone}"
    return Toned(f"{title}: {shorten(subject, 72)}" if subject else title, change_word(lead).tone)


def change_state(change: Change) -> str:
    """What a headline counts it as."""
    settled = "undone" if change.undone else "accepted" * (change.accepted is not None)
    return settled or change.verdict + "?" * change.suspect


def _end(commit: Commit | None, run: str | None) -> str:
    return short_name(commit) or (f"run {run[:8]}" if run else "")


def _workload(change: Change) -> tuple[object, ...]:
    return work_name(change.series, backend=True), change.series.hardware


def _entries(finding: Finding, everything: bool) -> list[list[Change]]:
    """A row for each change; but the metrics that one workload lost share one."""
    if everything or finding.lead.change is not None:
        return [[change] for change in finding.changes]
    entries = defaultdict(list)
    for change in finding.changes:
        entries[_workload(change)].append(change)
    return list(entries.values())


def _examples(entries: list[list[Change]]) -> list[list[Change]]:
    """The largest of each workload before the second largest of any, since a run's metrics tend to move together."""
    if len(entries) <= _SHOWN_A_FINDING + 1:
        return entries
    seen, turns = Counter[object](), []
    for change, *_ in entries:
        turns.append(seen[_workload(change)])
        seen[_workload(change)] += 1
    return [entries[place] for place in sorted(sorted(range(len(entries)), key=turns.__getitem__)[:_SHOWN_A_FINDING])]


def _remarks(finding: Finding) -> Collection[str]:
    failures = {change.reason: change.run for change in reversed(finding.changes) if change.reason}
    reasons = [f"{reason}: perfdb show {run[:8]}" if run else reason for reason, run in reversed(failures.items())]
    accepted = finding.lead.accepted and f"Accepted: {finding.lead.accepted}"
    return [*reasons[:_SHOWN_A_FINDING], *filter(None, [accepted, finding.note])]


def _noise(change: Change) -> str:
    return show_spread(change.noise) if (change.noise or 0) >= 0.0005 else ""


def _cells(entry: Sequence[Change], telling: Distinctions, backend: bool) -> list[str | Toned]:
    change, word, alone = entry[0], change_word(entry[0]), len(entry) == 1
    return [
        word,
        work_name(in_brief(change.series, telling), backend=backend),
        device_word(change.series),
        change.series.metric if alone else count(len(entry), "metric"),
        Toned(show_change(change.change), word.tone),
        change_levels(change) if alone else "",
        _noise(change),
        f"{change.held:,}",
        sparkline(change.trend) if alone else "",
    ]
