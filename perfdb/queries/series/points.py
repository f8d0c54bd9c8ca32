"""A series' results, gathered into one point a commit."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from perfdb.queries.series.timeline import Timeline
from perfdb.records import Commit, Series
from perfdb.store.reads.reader import Reader
from perfdb.stored import Observation, RunHeader, Workload, run_id

OfRun = Observation | RunHeader


@dataclass(frozen=True, slots=True)
class Point:
    """A series at one commit; or, where runs have no commit, one run or the repeats of one `perfdb run`."""

    commit: Commit | None
    time: float | None
    values: Sequence[float]
    """One for each run that counts."""
    run_ids: Sequence[str]
    """Those that count first."""
    failure: str | None
    """Why a run at this point failed, if one did."""

    @property
    def value(self) -> float | None:
        """The median of the runs; None if none counts."""
        return median(self.values) if self.values else None

    @property
    def spread(self) -> float | None:
        return relative_spread(self.values)


def median(values: Sequence[float]) -> float:
    if len(values) == 1:
        return values[0]
    ordered, middle = sorted(values), len(values) // 2
    if any(map(math.isnan, values)):
        return math.nan
    return ordered[middle] if len(values) % 2 else ordered[middle - 1] / 2 + ordered[middle] / 2


def relative_spread(values: Sequence[float]) -> float | None:
    """The standard deviation of the runs as a share of their mean; None where that means nothing."""
    mean = sum(values) / len(values) if len(values) > 1 else 0
    if not mean or not math.isfinite(mean):
        return None
    return math.dist(values, [mean] * len(values)) / math.sqrt(len(values) - 1) / abs(mean)


def by_series(observations: Iterable[Observation]) -> dict[int, list[Observation]]:
    found = defaultdict(list)
    for observation in observations:
        found[observation.series_id].append(observation)
    return found


def work_of(series: Series) -> Series:
    """Its workload, as the series with no metric."""
    return replace(series, metric="", unit="", better=None)


def is_timed(series: Series) -> bool:
    return series.unit == "s" or series.unit.endswith("/s") or series.metric.startswith(("latency", "throughput"))


def could_be(crashed: Workload, series: Series) -> bool:
    """Whether a failed run was a try at this series. A run that dies early has not yet printed all its context."""
    return (
        crashed.benchmark == series.benchmark
        and crashed.hardware in (None, series.hardware)
        and crashed.backend in ("", series.backend)
        and crashed.params.items() <= series.params.items()
    )


class Failures:
    """The failed runs, by the series that each was a try at."""

    def __init__(self, headers: Iterable[RunHeader], workloads: Mapping[int, Workload]) -> None:
        self._by_benchmark: dict[str, list[tuple[Workload, RunHeader]]] = defaultdict(list)
        for header in headers:
            if header.excluded is None:
                workload = workloads[header.workload_id]
                self._by_benchmark[workload.benchmark].append((workload, header))

    def of(self, series: Series) -> list[RunHeader]:
        return [
            header for workload, header in self._by_benchmark.get(series.benchmark, ()) if could_be(workload, series)
        ]

    def all(self) -> list[tuple[Workload, RunHeader]]:
        return [pair for pairs in self._by_benchmark.values() for pair in pairs]


class Occasions:
    """When and with which others a run was made, where no commit says so. Valid within one snapshot."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._invocations: dict[int, str | None] = {}
        self.file_time = cache(lambda source_id: reader.sources([source_id])[source_id].source.modified)

    def grouped(self, runs: Collection[OfRun]) -> Iterable[list[OfRun]]:
        """The repeats of one `perfdb run` together, and any other run alone."""
        if unknown := {run.context_id for run in runs} - self._invocations.keys():
            self._invocations |= {id: one.env.get("invocation") for id, one in self._reader.contexts(unknown).items()}
        groups = defaultdict(list)
        for run in runs:
            groups[self._invocations[run.context_id] or run.run_number].append(run)
        return groups.values()


def points_of(runs: Iterable[OfRun], timeline: Timeline, occasions: Occasions) -> list[Point]:
    """Oldest first. Dirty and excluded runs, and commits that are not on the line, are left out."""
    at_commit: dict[int, dict[int, OfRun]] = defaultdict(dict)
    loose: dict[int, OfRun] = {}
    for run in runs:
        if run.dirty is None and run.excluded is None:
            if run.commit_id is None:
                loose.setdefault(run.run_number, run)
            elif run.commit_id in timeline.position:
                at_commit[run.commit_id].setdefault(run.run_number, run)
    ids = sorted(at_commit, key=timeline.position.__getitem__)
    points = [point_of(list(at_commit[id].values()), timeline.commits[id].commit, occasions) for id in ids]
    if not loose:
        return points
    singles = [point_of(repeats, None, occasions) for repeats in occasions.grouped(loose.values())]
    singles.sort(key=lambda point: point.time or 0)
    merged = []
    for point in reversed(points):
        while singles and (singles[-1].time or 0) > (point.time or 0):
            merged.append(singles.pop())
        merged.append(point)
    return [*singles, *reversed(merged)]


def point_of(runs: Sequence[OfRun], commit: Commit | None, occasions: Occasions) -> Point:
    first = runs[0]
    if len(runs) == 1 and isinstance(first, Observation) and first.failure is None and first.time is not None:
        return Point(commit, first.time, [first.value], [run_id(first.run_number)], None)  # A long history's usual one.
    good = [run for run in runs if isinstance(run, Observation) and run.failure is None]
    failed = [run for run in runs if run.failure is not None]
    time = max((run.time for run in runs if run.time is not None), default=commit.time if commit else None)
    return Point(
        commit,
        occasions.file_time(first.source_id) if time is None else time,
        [run.value for run in good],
        [run_id(run.run_number) for run in (*good, *failed)],
        failed[0].failure if failed else None,
    )
