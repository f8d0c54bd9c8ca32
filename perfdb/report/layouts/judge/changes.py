"""Lays out `changes`."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from perfdb.git import short_name
from perfdb.queries.changes.answer import Change, Changes, Finding
from perfdb.queries.series.figures import repeats
from perfdb.queries.series.naming import some_of
from perfdb.queries.series.points import work_of
from perfdb.records import Commit, Series
from perfdb.report.sheet import Block, Column, Row, Sheet, Table, TableCell, Toned, Trend, Value, one_line
from perfdb.report.words import (
    SERIES_COLUMNS,
    change_cell,
    count_cell,
    device_word,
    metric_word,
    series_names,
    show_spread,
    spread_cell,
    verdict_word,
)
from perfdb.safety.text import count, shorten
from perfdb.terms.times import show_age
from perfdb.terms.units import scale_for, show_change

CHANGE_COLUMNS = (
    Column("verdict"),
    *SERIES_COLUMNS,
    Column("change", numeric=True),
    Column("level", numeric=True, drop=5),
    Column("noise", numeric=True, drop=7),
    Column("held", numeric=True, drop=6),
    Column("trend", drop=3),
)
_SHOWN_A_FINDING = 4
_MOST_FINDINGS = 25


def changes_sheet(changes: Changes, *, everything: bool = False) -> Sheet:
    """A heading for each finding, over its largest few changes; or over all of them, with `everything`."""
    wanted = [finding for finding in changes.findings if everything or not finding.lead.incidental]
    findings = wanted if everything else wanted[:_MOST_FINDINGS]
    counts, newest = one_line(changes_headline(changes)) or "no changes", newest_commit(changes)
    sheet: list[Block] = [Toned(f"At {newest}: {counts}" if newest else counts, "strong")]
    names, is_folded = change_names(changes), False
    for finding in findings:
        entries = [[change] for change in finding.changes] if everything else _examples(finding)
        rows = [Row(change_cells(entry, names[entry[0].series]), entry[0], entry[0].series) for entry in entries]
        is_folded |= finding.lead.change is not None and any(entry[1:] for entry in entries)
        sheet += ["", _finding_title(finding), Table(CHANGE_COLUMNS, rows)]
        if hidden := len(finding.changes) - sum(map(len, entries)):
            sheet.append(Toned(f"and {hidden:,} more; --all lists them", "dim"))
        sheet += [Toned(remark, "doubt") for remark in _remarks(finding)]
    if hidden := len(wanted) - len(findings):
        sheet += ["", Toned(f"and {count(hidden, 'more finding')}; --all lists them, and since:7d narrows them", "dim")]
    notes = [*changes.notes]
    if is_folded:
        notes.append("+N: further metrics of the same runs, which agree.")
    if not everything and (aside := dict.fromkeys(row.series.metric for row in changes.rows if row.incidental)):
        notes.append(f"Not shown, as incidental to timing runs: {some_of(list(aside), 4)}. --all lists them.")
    if any(change.suspect for finding in findings for change in finding.changes):
        notes.append("A verdict with ? rests on few runs. Measure again to confirm it.")
    if changes.too_new and not (changes.steady or changes.findings or changes.outliers):
        notes.append("A history needs about six commits. For two of them: perfdb compare --commit A..B")
    return [*sheet, "", *notes] if notes and findings else [*sheet, *notes]


def changes_headline(changes: Changes) -> list[Toned]:
    """How many series are in each state: `2 worse`, `1 failed`, `208 steady`."""
    states = dict.fromkeys((Toned(_state(row), change_word(row).tone), row.series) for row in changes.rows)
    counts = Counter(state for state, _ in states)
    quiet = {"steady": changes.steady, "too new to judge": changes.too_new, "in no known order": changes.unordered}
    counts.update({Toned(state): number for state, number in quiet.items()})
    parts = [Toned(f"{number:,} {state.text}", state.tone) for state, number in counts.items() if number]
    machines = Counter(node.verdict for node in changes.outliers)
    return [*(Toned(f"{count(n, 'machine')} {word}", verdict_word(word).tone) for word, n in machines.items()), *parts]


def newest_commit(changes: Changes) -> str:
    """The commit that the answer is about: `e44a7b2 (main, 2 h ago)`."""
    context = ", ".join(filter(None, (changes.ref, show_age(changes.newest_time, time.time()))))
    return f"{short_name(changes.newest)} ({context})" if changes.newest and context else short_name(changes.newest)


def change_names(changes: Changes) -> dict[Series, str]:
    """A short name for each series that changed."""
    series = [row.series for row in changes.rows]
    return dict(zip(series, series_names(series, changes.distinctions), strict=True))


def change_cells(entry: Sequence[Change], name: str) -> list[TableCell]:
    """The cells under CHANGE_COLUMNS for one change, which may stand for further metrics of its run."""
    change, word = entry[0], change_word(entry[0])
    alone = len(entry) == 1 or change.change is not None
    metric = metric_word(change.series) + (f" +{len(entry) - 1}" if entry[1:] else "")
    return [
        word,
        name,
        device_word(change.series),
        metric if alone else count(len(entry), "metric"),
        change_cell(change.change, word.tone),
        Value(change.after, _levels(change), "dim") if alone else "",
        spread_cell(change.noise) if change.is_noisy else "",
        count_cell(change.held, "dim"),
        Trend(change.trend, word.tone) if alone else "",
    ]


def change_word(change: Change) -> Toned:
    """Its verdict, which is dim if the change is undone, accepted or incidental."""
    word = verdict_word(change.verdict, suspect=change.suspect)
    return Toned(word.text, "dim") if change.undone or change.incidental or change.accepted is not None else word


def change_story(change: Change) -> list[Toned]:
    """One change in words: first its verdict, size and place, then the details."""
    word, points = change_word(change), count(change.held, "point")
    opening = f"{word.text} {show_change(change.change)}".strip()
    lasted = {"drift": f"over {points}", "step": f"held for {points}"}.get(change.kind, "")
    details = [
        change.reason,
        None if change.accepted is None else f"accepted: {change.accepted}",
        _levels(change),
        lasted,
        "since undone" if change.undone else "",
        f"noise {show_spread(change.noise)}" if change.is_noisy else "",
        change.note,
    ]
    where = f"{change.kind} in {_range(change)}" if lasted else f"in {_range(change)}"
    return [Toned(f"{opening}: {where}", word.tone), *(Toned(text) for text in details if text)]


def _finding_title(finding: Finding) -> Toned:
    """`9 worse in 4c09e7f..9d64e2b (1 commit): Fuse the mask`, with a step's narrowest range or a drift's widest."""
    lead, is_drift = finding.lead, finding.lead.kind == "drift"
    pick = max if is_drift else min
    ranged = pick(finding.changes, key=lambda change: (change.commits or 0) if change.previous else float("inf"))
    verdicts = Counter(change.word for change in finding.changes)
    title = " and ".join(f"{number:,} {'drifted ' * is_drift}{word}" for word, number in verdicts.items())
    title += f" {'in' if ranged.previous or ranged.previous_run else 'at'} {_range(ranged)}"
    if lead.accepted is not None:
        title += ", accepted"
    if lead.incidental:
        title += ", incidental"
    if lead.undone:
        title += ", since undone"
    if lead.commit and lead.commit.subject and not is_drift:
        title += f": {shorten(lead.commit.subject, 72)}"
    return Toned(title, change_word(lead).tone)


def _state(change: Change) -> str:
    if change.incidental:
        return "incidental"
    if change.undone:
        return "undone"
    return "accepted" if change.accepted is not None else change.word


def _range(change: Change) -> str:
    """`31aa0f2..9f31c0e (3 commits)`. A run stands in where there is no commit."""
    ends = [_end(change.previous, change.previous_run), _end(change.commit, change.run)]
    return "..".join(filter(None, ends)) + (f" ({count(change.commits, 'commit')})" if change.commits else "")


def _end(commit: Commit | None, run: str | None) -> str:
    return short_name(commit) or (f"run {run[:8]}" if run else "")


def _levels(change: Change) -> str:
    """`4.100 → 4.610 ms`."""
    if change.before is None:
        return ""
    scale = scale_for(change.series.unit, change.before, change.after or 0)
    if change.after is None:
        return f"was {scale.show(change.before)}"
    return f"{scale.number(change.before)} → {scale.show(change.after)}"


def _examples(finding: Finding) -> list[list[Change]]:
    """The few rows that stand for a finding. A run's metrics that repeat another's change share its row."""
    by_workload: dict[object, list[list[Change]]] = defaultdict(list)
    for change in finding.changes:
        own = by_workload[work_of(change.series)]
        if entry := next((e for e in own if repeats(change.series, change.change, e[0].series, e[0].change)), None):
            entry.append(change)
        else:
            own.append([change])
    turns = [(turn, entry) for own in by_workload.values() for turn, entry in enumerate(own)]
    if len(turns) <= _SHOWN_A_FINDING + 1:
        return [entry for _, entry in turns]
    # Each workload gets a row before any gets a second.
    chosen = sorted(range(len(turns)), key=lambda at: turns[at][0])[:_SHOWN_A_FINDING]
    return [turns[at][1] for at in sorted(chosen)]


def _remarks(finding: Finding) -> list[str]:
    first_runs: dict[str, str | None] = {}
    for change in finding.changes:
        if change.reason:
            first_runs.setdefault(change.reason, change.run)
    reasons = [f"{reason}: perfdb show {run[:8]}" if run else reason for reason, run in first_runs.items()]
    accepted = finding.lead.accepted and f"Accepted: {finding.lead.accepted}"
    doubt = next((change.note for change in finding.changes if change.note), "")
    return [*reasons[:_SHOWN_A_FINDING], *filter(None, [accepted, doubt or finding.note])]
