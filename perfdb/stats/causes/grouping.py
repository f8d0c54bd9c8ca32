"""Joins the parts of two profiles into causes. Each part goes into exactly one, so the causes add up."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from perfdb.profiles import Profile, Site
from perfdb.stats.causes.alignment import aligned
from perfdb.stats.causes.naming import Cause, Namer
from perfdb.stats.causes.typical import typical
from perfdb.stats.causes.weighing import Members, Scales

_STALLED = 1.1
_LEAST_OPERATORS = 3
"""In a module that is named as a whole."""
_NOTABLE_DRIFT = math.log(1.1)


class SiteChange(NamedTuple):
    """One site's seconds and calls in a step of each side."""

    site: Site
    base: float
    head: float
    base_calls: float
    head_calls: float
    cause: Cause


class Attribution(NamedTuple):
    """The change of a step, and what it is made of."""

    base: float
    """Seconds a step."""
    head: float
    has_changed: bool
    """Whether the step as a whole differs by more than its noise."""
    causes: Sequence[Cause]
    """Those that stand out come first. With what medians leave over, they add up to the step."""
    sites: Sequence[SiteChange]
    notes: Sequence[str]


def attribute(base: Sequence[Profile], head: Sequence[Profile]) -> Attribution:
    """Ranks what accounts for the change between two sides, each of one profile or more."""
    both = aligned(base, head)
    before, after, waits = typical(both.base), typical(both.head), both.base.has_kernels and both.head.has_kernels
    scales = Scales(both.sites, before, after, head[0].format, waits)
    namer = Namer(both.sites, scales, waits)
    standing, others = _Grouping(both.sites, scales, namer).groups()
    named = {row: cause for members, cause in standing for row in members}
    operators = {(cause.operator, cause.waiting) for _, cause in standing}
    groups = [*standing, *((members, namer.remainder(members, operators)) for members in others)]

    has_changed = scales.step_has_changed()
    sign = -1 if has_changed and scales.change(list(named)) < 0 else 1
    groups.sort(
        key=lambda one: (not one[1].stands_out, one[1].stands_out and sign * one[1].change < 0, -abs(one[1].change))
    )
    columns = [column.tolist() for column in (before.seconds, after.seconds, before.calls, after.calls)]
    sites = [
        SiteChange(both.sites[row], columns[0][row], columns[1][row], columns[2][row], columns[3][row], cause)
        for members, cause in groups
        for row in members
    ]
    notes = [*both.notes, *_notes(scales, list(named))]
    if any(
        np.median(side.seconds.sum(axis=0)) > _STALLED * one.step
        for side, one in ((both.base, before), (both.head, after))
    ):
        notes.append("Most steps were stalled at random places, as on a busy machine. Those stalls are left out.")
    causes = [cause for _, cause in groups if cause.base or cause.head]
    return Attribution(before.step, after.step, has_changed, causes, sites, notes)


def _notes(scales: Scales, named: Members) -> Iterable[str]:
    if not scales.knows_noise:
        yield "One step a side shows no noise, so only large changes are named. Profile several steps."
    drift, _ = scales.drift(named)
    if abs(drift) > _NOTABLE_DRIFT and scales.step_has_changed():
        change = f"{abs(math.expm1(drift)):.0%} {'more' if drift > 0 else 'less'} time"
        yield f"Unchanged work takes about {change} throughout, as when the machine, its load or its clocks differ."


class _Grouping:
    """First the modules and work that differ, then the work whose speed does, and last what is left."""

    def __init__(self, sites: Sequence[Site], scales: Scales, namer: Namer) -> None:
        self._sites, self._scales, self._namer = sites, scales, namer

    def groups(self) -> tuple[list[tuple[Members, Cause]], list[Members]]:
        scales, namer, modules = self._scales, self._namer, self._whole_modules()
        rows = sorted(set(range(len(self._sites))).difference(*(members for members, _ in modules)))
        pools = _grouped((row for row in rows if scales.calls_differ[row]), namer.family)
        # Work that has only moved to another module, or been renamed, is still the same work.
        other_work = [pool for pool in pools if any(namer.differences(pool))]
        standing, left = self._other_work(other_work)

        is_other = {row for pool in other_work for row in pool}
        units = [pool for pool in pools if pool[0] not in is_other] + [[r] for r in rows if not scales.calls_differ[r]]
        fast_or_slow: dict[Hashable, Members] = defaultdict(list)
        for unit in units:
            if scales.has_other_speed(unit):
                fast_or_slow[namer.family(unit[0]), scales.change(unit) > 0] += unit
            else:
                left += unit
        others = []
        for pool in _grouped(left, namer.wider_family):
            if scales.has_other_speed(pool):
                fast_or_slow[namer.wider_family(pool[0]), scales.change(pool) > 0] += pool
            else:
                others.append(pool)
        standing += [(members, namer.other_speed(members)) for members in fast_or_slow.values()]
        return modules + standing, others

    def _whole_modules(self) -> list[tuple[Members, Cause]]:
        """Modules that only one side has. Where each side has such modules, they may just have been renamed."""
        inside: dict[tuple[str, ...], Members] = defaultdict(list)
        for row, site in enumerate(self._sites):
            for depth in range(len(site.modules)):
                inside[site.modules[: depth + 1]].append(row)
        base, head = self._scales.base.steps.sum(axis=1), self._scales.head.steps.sum(axis=1)
        one_sided = {path: rows for path, rows in inside.items() if base[rows].any() != head[rows].any()}
        if len({bool(head[rows].any()) for rows in one_sided.values()}) > 1:
            return []
        return [
            (rows, self._namer.whole_module(path[-1], rows))
            for path, rows in one_sided.items()
            if path[:-1] not in one_sided
            and len({self._sites[row].operator for row in rows} - {""}) >= _LEAST_OPERATORS
            and self._scales.calls_differ[rows].any()
            and self._scales.is_other_work(rows)
        ]

    def _other_work(self, pools: Sequence[Members]) -> tuple[list[tuple[Members, Cause]], Members]:
        """An operator that took over the calls of another is one cause with it, whose size is what the swap costs."""
        scales, namer = self._scales, self._namer
        weighty = sorted(filter(scales.is_other_work, pools), key=lambda pool: -abs(scales.change(pool)))
        left = [row for pool in pools if pool not in weighty for row in pool]
        gone = [pool for pool in weighty if not namer.differences(pool).gained]
        standing = []
        for pool in [pool for pool in weighty if pool not in gone]:
            swapped = [] if namer.differences(pool).lost else [old for old in gone if self._is_swap(old, pool)]
            if not swapped:
                standing.append((pool, namer.other_work(pool)))
                continue
            gone.remove(swapped[0])
            standing.append((pool + swapped[0], namer.replacement(swapped[0], pool)))
        return standing + [(pool, namer.other_work(pool)) for pool in gone], left

    def _is_swap(self, old: Members, new: Members) -> bool:
        was, now = (self._sites[max(pool, key=lambda row: abs(self._scales.changes[row]))] for pool in (old, new))
        if not (was.operator and now.operator) or bool(was.kernel) != bool(now.kernel):
            return False
        # onnxruntime names a fused node as if it lay inside the one that it was made from.
        paths = [{self._sites[row].modules for row in pool if not self._sites[row].caller} for pool in (old, new)]
        if any(path[:-1] in others for own, others in (paths, paths[::-1]) for path in own if path[1:]):
            return True
        if was.inputs and now.inputs:
            return was.inputs == now.inputs
        return (was.modules, was.caller) == (now.modules, now.caller) and bool(was.modules or was.caller)


def _grouped(rows: Iterable[int], key: Callable[[int], Hashable]) -> list[Members]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())
