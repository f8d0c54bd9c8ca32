"""Where each series stands now, or at one commit, and whether it keeps to constraints such as `latency_p99<10ms`."""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from perfdb.git import short_name
from perfdb.project import Project
from perfdb.queries.answer import series_order
from perfdb.queries.series.points import Failures, Point, PointMaker, by_series, recent_results, work_of
from perfdb.queries.series.selection import OfRun, Selection, split_constraints
from perfdb.queries.series.timeline import find_commit, timeline, unknown_commit
from perfdb.records import Commit, Series
from perfdb.store.reads.reader import Reader
from perfdb.stored import Observation, run_id

_FIRST_LOOK = 3
"""The newest commits answer for most series, so that the cost does not grow with the length of history."""


@dataclass(frozen=True, slots=True)
class Standing:
    """A series with its latest point, or its point at the commit asked for."""

    series: Series
    """Its metric is empty for a workload that failed before it gave any result."""
    point: Point
    allowed: bool = True
    """More than half of the point's runs keep to the constraints."""
    checked: bool = True
    """False if its workload has never measured the metric of some constraint."""

    @property
    def value(self) -> float | None:
        """The value, or None if it is not a finite number."""
        value = self.point.value
        return value if value is not None and math.isfinite(value) else None

    @property
    def failure(self) -> str | None:
        """Why it has no value, if it has none."""
        return None if self.value is not None else self.point.failure or "the value is not finite"


class Standings:
    """Finds where the series that a filter picks stand. Valid within one snapshot."""

    def __init__(self, project: Project, reader: Reader, where: str, commit: str | None, ref: str | None) -> None:
        self._reader, self._line = reader, timeline(project, reader, ref)
        self._maker = PointMaker(reader, self._line)
        stored = project.series(reader).values()
        where, constraints = split_constraints(where, stored)
        self.constraints, self._limited = [term.text for term in constraints], {term.key for term in constraints}
        self._measured = {(work_of(one), one.metric) for one in stored if one.metric in self._limited}
        self.selection = Selection(project, reader, where)
        self._limits = Selection(project, reader, " ".join(self.constraints))
        self._at = find_commit(project, self._line.commits, commit) if commit else None
        if commit and self._at is None:
            raise unknown_commit(self._line, commit)
        self._failures = Failures(self.selection.failed_runs())
        self.series = self.selection.named_exactly()
        if self._at:
            present = {one.series_id for one in reader.observations_at([self._at.id], self.selection.series_ids)}
            self.series = {
                id: series
                for id, series in self.series.items()
                if id in present or any(run.commit_id == self._at.id for run in self._failures.of(series))
            }

    def of(self, series_ids: Collection[int]) -> list[Standing]:
        """Where each of these series stands, in order of their names."""
        if self._at:
            there = by_series(self.selection.kept(self._reader.observations_at([self._at.id], series_ids)))
            results: Iterable[tuple[int, list[Observation]]] = there.items()
        else:
            results = recent_results(self._reader, self.selection, series_ids, self._line, _FIRST_LOOK)
        found = {id: self._standing(self.series[id], own) for id, own in results}
        found |= {id: self._standing(self.series[id], []) for id in series_ids if id not in found}
        return sorted(filter(None, found.values()), key=lambda one: series_order(one.series))

    def failed_without_results(self) -> list[Standing]:
        """Workloads that have no series, since every run failed early: a batch too large, say."""
        latest = {one: self._latest(runs) for one, runs in self._failures.without_series(self.selection).items()}
        return [Standing(series, point) for series, point in latest.items() if point]

    def newest(self, among: Iterable[Standing]) -> Commit | None:
        """The commit asked for, or else the newest that any of these is at."""
        if self._at:
            return self._at.commit
        shown = {one.point.commit for one in among}
        return next(
            (commit for id in reversed(self._line.line) if (commit := self._line.commits[id].commit) in shown), None
        )

    def why_empty(self) -> str:
        """A sentence for an empty answer."""
        if not self.selection.series:
            return self.selection.why_empty()
        if self._at:
            return f"Nothing that matches was measured at {short_name(self._at.commit)}."
        return f"No clean result matches{f' on {self._line.ref}' if self._line.ref else ''}."

    def _standing(self, series: Series, own: Sequence[Observation]) -> Standing | None:
        if not (point := self._latest([*own, *self._failures.of(series)])):
            return None
        ids = set(point.run_ids)
        counted = [one for one in own if one.counts and run_id(one.run_number) in ids]
        checked = all((work_of(series), metric) in self._measured for metric in self._limited)
        found = Standing(series, point, 2 * len(self._limits.kept(counted)) > len(counted), checked)
        return (
            found if self.selection.keeps_row(["ok" if point.values else "failed"], found.value, series.unit) else None
        )

    def _latest(self, runs: Sequence[OfRun]) -> Point | None:
        if not self._at:
            return self._maker.latest(runs)
        there = [run for run in runs if run.commit_id == self._at.id and run.dirty is None and run.excluded is None]
        return self._maker.point(there) if there else None
