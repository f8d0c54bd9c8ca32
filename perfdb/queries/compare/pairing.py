"""Which series of the base goes with which of the head, and what keeps the rest apart."""

import math
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from perfdb.queries.answer import series_order
from perfdb.queries.compare.sides import SideRuns
from perfdb.queries.series.points import work_of
from perfdb.records import Series
from perfdb.stats.verdicts.verdict import relative_change, typical
from perfdb.terms.filters import exact_term, series_fact
from perfdb.terms.params import param_text
from perfdb.terms.units import show_change

_NAMES = ("benchmark", "backend", "hardware", "unit")
_MOST_NOTES = 4


class Pair(NamedTuple):
    base: Series | None
    head: Series | None


def without(series: Series, keys: Collection[str]) -> Series:
    """The series with these keys blanked, so that those which differ in nothing else are equal."""
    if not keys:
        return series
    return Series(
        "" if "benchmark" in keys else series.benchmark,
        "" if "backend" in keys else series.backend,
        {key: value for key, value in series.params.items() if key not in keys},
        None if "hardware" in keys else series.hardware,
        series.metric,
        "" if "unit" in keys else series.unit,
        series.better,
    )


def best_of(side: SideRuns, keys: Collection[str]) -> SideRuns:
    """Each metric at its own best over these keys. One with no direction follows a metric that has one."""
    groups = _grouped(sorted(side.results, key=series_order), keys)

    def score(series: Series) -> float:
        value = _value(side, series)
        return -math.inf if not math.isfinite(value) else value if series.better == "higher" else -value

    chosen = {group: max(members, key=score) for group, members in groups.items() if group.better}
    leaders = sorted(chosen.values(), key=lambda series: series.metric == "throughput")
    winners = {work_of(without(series, keys)): work_of(series) for series in leaders}
    for group, members in groups.items():
        if not group.better:
            chosen[group] = next((one for one in members if work_of(one) == winners.get(work_of(group))), members[-1])
    return replace(side, results={series: side.results[series] for series in chosen.values()})


def pair_up(base: Iterable[Series], head: Iterable[Series], attempts: Sequence[Collection[str]]) -> list[Pair]:
    """Each attempt names keys to set aside, and pairs what is left over wherever that leaves no choice."""
    pairs, old, new = [], set(base), set(head)
    for keys in attempts:
        theirs = _grouped(new, keys)
        for group, members in _grouped(old, keys).items():
            if len(members) == 1 and len(theirs.get(group, ())) == 1:
                pairs.append(Pair(members[0], theirs[group][0]))
                old.remove(members[0])
                new.remove(theirs[group][0])
    return [*pairs, *(Pair(series, None) for series in old), *(Pair(None, series) for series in new)]


def looseness_notes(pairs: Iterable[Pair], expected: Collection[str]) -> list[str]:
    """For series that were paired although they differ."""
    found = {
        f"Compared although {gap}."
        for old, new in pairs
        if old and new and old is not new and (gap := _gap([old], [new], expected)[1])
    }
    return _few(sorted(found), "differ too")


def apart_notes(pairs: Sequence[Pair], base: SideRuns, head: SideRuns, aside: Collection[str]) -> list[str]:
    """For series that would pair up but for a key or two: which, and how to compare them all the same."""
    old = sorted((pair.base for pair in pairs if pair.base and not pair.head), key=series_order)
    new = sorted((pair.head for pair in pairs if pair.head and not pair.base), key=series_order)
    params = sorted({key for series in (*old, *new) for key in series.params})
    attempts = [[key] for key in (*params, "hardware", "backend", "unit")]
    attempts += [params, [*params, "backend"], [*params, "backend", "hardware"], ["benchmark"]]
    notes: dict[object, str] = {}
    for keys in attempts:
        ours, theirs = _grouped(old, {*keys, *aside}), _grouped(new, {*keys, *aside})
        near = {group: (members, theirs[group]) for group, members in ours.items() if group in theirs}
        for olds, news in near.values():
            differing, gap = _gap(olds, news, aside)
            if keys != ["benchmark"]:
                way = (base.commit and _back_fill(olds, news, differing)) or _way(differing)
                notes.setdefault((olds[0].benchmark, gap), f"{olds[0].benchmark} is not compared: {gap}.{way}")
            elif len(olds) == len(news) == 1:
                moved = show_change(relative_change(_value(base, olds[0]), _value(head, news[0])))
                renamed = f"{olds[0].benchmark} may have been renamed {news[0].benchmark}"
                edit = _edit(exact_term("benchmark", olds[0].benchmark), f"benchmark={news[0].benchmark}")
                way = f" To join them: {edit}" if base.commit else ""
                notes.setdefault(renamed, f"{renamed}. If so, its {olds[0].metric} changed by {moved or 'NaN'}.{way}")
        old, new = ([one for one in side if without(one, {*keys, *aside}) not in near] for side in (old, new))
    if not notes and old and new and len(old) + len(new) == len(pairs):
        shared = {one.benchmark for one in old} & {one.benchmark for one in new} or "benchmark" in aside
        return [f"The two sides have no {'metric' if shared else 'benchmark'} in common."]
    return _few(list(notes.values()), "are kept apart")


def _gap(old: Sequence[Series], new: Sequence[Series], aside: Collection[str]) -> tuple[list[str], str]:
    """The keys whose values differ, and a phrase that says how."""
    keys = [*_NAMES, *sorted({key for series in (*old, *new) for key in series.params})]
    shown = {key: (_values(old, key), _values(new, key)) for key in keys if key not in aside}
    differing = [key for key, (before, after) in shown.items() if before != after]
    return differing, ", ".join(f"{key} differs ({shown[key][0]} → {shown[key][1]})" for key in differing)


def _values(series: Iterable[Series], key: str) -> str:
    facts = dict.fromkeys(series_fact(one, key) for one in series)
    return "/".join("none" if fact is None else param_text(fact) for fact in list(facts)[:5]) + "/…" * (len(facts) > 5)


def _way(keys: Sequence[str]) -> str:
    if keys == ["hardware"]:
        return " To compare devices, add --hardware X..Y"
    return " Unlike units never are." if "unit" in keys else f" To compare anyway, add --best {','.join(keys)}"


def _back_fill(old: Sequence[Series], new: Sequence[Series], keys: Sequence[str]) -> str:
    """For a param that only the head states."""
    if len(keys) != 1 or any(keys[0] in series.params for series in old) or keys[0] in _NAMES:
        return ""
    key = keys[0]
    values = {param_text(series.params[key]) for series in new if key in series.params}
    value = values.pop() if len(values) == 1 else "VALUE"
    where = f"{exact_term('benchmark', old[0].benchmark)} {key}=none"
    return f" If the older runs had it too: {_edit(where, f'{key}={value}')}"


def _edit(where: str, change: str) -> str:
    return shlex.join(["perfdb", "edit", "--where", where, "--set", change])


def _few(notes: list[str], rest: str) -> list[str]:
    if len(notes) <= _MOST_NOTES:
        return notes
    return [*notes[: _MOST_NOTES - 1], f"{len(notes) - _MOST_NOTES + 1:,} more {rest}."]


def _grouped(series: Iterable[Series], keys: Collection[str]) -> dict[Series, list[Series]]:
    groups = defaultdict(list)
    for one in series:
        groups[without(one, keys)].append(one)
    return dict(groups)


def _value(side: SideRuns, series: Series) -> float:
    return typical(side.values(series))
