"""Sets aside the steps that follow the machine and not the commit."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from perfdb.project import Project
from perfdb.queries.changes.answer import Change
from perfdb.queries.series.naming import some_of
from perfdb.queries.series.points import Point, PointMaker
from perfdb.queries.series.selection import Selection
from perfdb.queries.series.timeline import Timeline
from perfdb.store.reads.reader import Reader
from perfdb.stored import run_id

if TYPE_CHECKING:
    from perfdb.stats.hosts.steps import Reading


class HostSteps:
    """Checks steps against the hosts of their runs. Valid within one snapshot."""

    def __init__(self, project: Project, reader: Reader, selection: Selection, line: Timeline) -> None:
        self._reader, self._selection, self._maker = reader, selection, PointMaker(reader, line)
        self._project = project

    @cached_property
    def machines(self) -> int:
        """How many the database knows."""
        return len(set(self._project.hosts(self._reader).values()))

    def sorted_out(self, series_id: int, changes: Sequence[Change]) -> tuple[list[Change], list[Change]]:
        """Splits a series' steps and drift, oldest first, into those that stand and those that follow the host."""
        if not changes or self.machines < 2:
            return list(changes), []
        from perfdb.stats.hosts.steps import cause_of_step  # Without a fleet, `history` need not load `statistics`.

        hosts = self._project.hosts(self._reader)
        runs = [run for run in self._selection.kept(self._reader.observations_of([series_id])) if run.counts]
        readings = {
            run_id(run.run_number): (hosts[run.context_id], run.value)
            for run in runs
            if run.context_id in hosts and math.isfinite(run.value)
        }
        if len({host for host, _ in readings.values()}) < 2:
            return list(changes), []
        points = self._maker.history(runs)
        places = {point.key: place for place, point in enumerate(points)}

        def between(start: int, end: int) -> list[Reading]:
            return [readings[id] for point in points[start:end] for id in point.run_ids if id in readings]

        ends = [(places[change.previous_place], places[change.place]) for change in changes]
        kept, following = [], []
        for change, (start, left, right, end) in zip(changes, _levels(changes, ends, points), strict=True):
            old, new = between(start, left), between(right, end)
            # The two halves of a drift lie half its rise apart.
            rise = ((change.after or 0) - (change.before or 0)) / (2 if change.kind == "drift" else 1)
            rest = between(0, start), between(end, len(points))
            cause = cause_of_step(old, new, *rest, rise, has_commit=change.commit is not None)
            if cause == "host":
                following.append(replace(change, note=_hosts_moved(old, new)))
            else:
                kept.append(_with_doubt(change, old, new, is_settled=cause == "commit"))
        return kept, following


def _levels(
    changes: Sequence[Change], ends: Sequence[tuple[int, int]], points: Sequence[Point]
) -> list[tuple[int, int, int, int]]:
    """For each change, where its old level starts and ends, and where its new one does."""
    steps = [pair for change, pair in zip(changes, ends, strict=True) if change.kind == "step"]
    found = []
    for change, (last, first) in zip(changes, ends, strict=True):
        if change.kind == "drift":
            middle = (last + first + 1) // 2
            found.append((last, middle, middle, first + 1))
        else:
            start = max((arrival for _, arrival in steps if arrival <= last), default=0)
            end = min((origin + 1 for origin, _ in steps if origin >= first), default=len(points))
            found.append((start, last + 1, first, end))
    return found


def _with_doubt(change: Change, old: Sequence[Reading], new: Sequence[Reading], *, is_settled: bool) -> Change:
    before, after = ({host for host, _ in side} for side in (old, new))
    if not is_settled:
        advice = "Measure both commits on one machine to tell which it was."
        return replace(change, confirmed=False, note=f"The host changed here too ({_hosts_moved(old, new)}). {advice}")
    if before and len(after) == 1 and not after & before:
        return replace(change, note=f"Only {min(after)} has measured the new level, and it never measured the old.")
    return change


def _hosts_moved(old: Sequence[Reading], new: Sequence[Reading]) -> str:
    return " → ".join(some_of(sorted({host for host, _ in side}), 3) for side in (old, new))
