"""Gathers the results of many series into arrays, with one point for each commit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from perfdb.queries.series.timeline import Timeline
from perfdb.stats.changepoints.detection import POINT, Points
from perfdb.store.engines.connection import Row
from perfdb.store.reads import histories
from perfdb.store.reads.histories import SERIES_SHIFT
from perfdb.store.reads.reader import Reader

PLACED = np.dtype([*POINT.descr, ("place", "<i4")])
_READING = np.dtype([("key", "<i8"), ("value", "<f8"), ("digit", "<f8")])
_COMMIT_BITS = 2**SERIES_SHIFT - 2
_MOST_RESULTS = 5_500_000
"""A batch takes 24 bytes for each. Every further batch passes over the file again, and is fitted less well at once."""
_RESULTS_A_SORT = 400_000
"""Sorting takes several times the memory of what is sorted, so a batch is dealt into heaps of about this many."""

Gathered = tuple[dict[int, Points], list[int]]
"""Each series' points by its id, and apart from those the series that have a run with no commit."""


class Gatherer:
    """Places results along one line of commits. Valid within one snapshot."""

    def __init__(self, reader: Reader, line: Timeline) -> None:
        self._reader = reader
        self._places = np.full(max(line.commits, default=0) + 1, -1)
        self._places[list(line.line)] = np.arange(len(line.line))

    def histories(self, counts: Mapping[int, int], on_page: Callable[[float], None] | None = None) -> Gathered:
        """The whole histories of one of the `batches`. `on_page` is told what share of them has been read."""
        total, done = max(sum(counts.values()), 1), 0
        heap_count = total // _RESULTS_A_SORT + 1
        sizes = [sum(count for id, count in counts.items() if id % heap_count == heap) for heap in range(heap_count)]
        heaps, filled = [np.empty(size, _READING) for size in sizes], [0] * heap_count
        for page in histories.readings_of(self._reader, counts):
            readings = np.fromiter(page, _READING, len(page))
            heap_of = (readings["key"] >> SERIES_SHIFT) % heap_count
            for heap in range(heap_count):
                own = readings.compress(heap_of == heap)
                heaps[heap][filled[heap] : filled[heap] + len(own)] = own
                filled[heap] += len(own)
            done += len(page)
            if on_page:
                on_page(done / total)
        points, loose = dict[int, Points](), list[int]()
        while heaps:
            placed, others = self._placed(heaps.pop()[: filled.pop()])
            points, loose = points | placed, loose + others
        return points, loose

    def additions(self, rows: Sequence[Row]) -> Gathered:
        """The points that some rows of `readings_at` make."""
        return self._placed(np.fromiter(rows, _READING, len(rows)))

    def _placed(self, readings: NDArray[np.void]) -> Gathered:
        commits = (readings["key"] & _COMMIT_BITS) // 2
        loose = set((readings["key"][commits == 0] >> SERIES_SHIFT).tolist())
        places = self._places[commits]
        readings["key"] += 2 * (places - commits)
        points = _points(readings.compress(places >= 0))
        return {id: some for id, some in points.items() if id not in loose}, sorted(loose)


def points_of(rows: Iterable[Row]) -> Points:
    """The points of one series, from readings whose keys hold a place where the commit would be."""
    return next(iter(_points(np.fromiter(rows, _READING)).values()), np.empty(0, PLACED))


def batches(counts: Mapping[int, int]) -> Iterator[dict[int, int]]:
    """Divides series, each with its count of results, into as many as are best read at once."""
    batch: dict[int, int] = {}
    size = 0
    for id, count in counts.items():
        if batch and size + count > _MOST_RESULTS:
            yield batch
            batch, size = {}, 0
        batch[id] = count
        size += count
    yield batch


def _points(readings: NDArray[np.void]) -> dict[int, Points]:
    """Each series' points in order, from readings whose keys hold places."""
    if not len(readings):
        return {}
    readings = readings.take(np.argsort(readings["key"]))
    starts = np.flatnonzero(np.diff(readings["key"] // 2, prepend=readings["key"][0] // 2 - 1))
    keys = readings["key"][starts]
    points = np.zeros(len(starts), PLACED)
    points["place"] = (keys & _COMMIT_BITS) // 2
    points["exact"] = keys & 1  # A reading that is not exact has the lower key, so it comes first.
    if len(starts) == len(readings):
        points["value"], points["digit"], points["runs"] = readings["value"], np.nan_to_num(readings["digit"]), 1
    else:
        _pool(points, readings, starts)
    series = keys >> SERIES_SHIFT
    firsts = np.flatnonzero(np.diff(series, prepend=series[0] - 1))
    return dict(zip(series[firsts].tolist(), np.split(points, firsts[1:]), strict=True))


def _pool(points: Points, readings: NDArray[np.void], starts: NDArray[np.intp]) -> None:
    """Fills in each point from its several runs, which begin at `starts`."""
    runs = np.diff(starts, append=len(readings))
    value = readings["value"][np.lexsort((readings["value"], readings["key"] // 2))]
    with np.errstate(all="ignore"):
        points["value"] = _typical(value, starts, runs)
        shares = value / np.repeat(points["value"], runs)
        gaps = shares - np.repeat(np.add.reduceat(shares, starts) / runs, runs)
        spread = np.sqrt(np.add.reduceat(gaps**2, starts) / (runs - 1))
        points["spread"] = np.minimum(np.nan_to_num(spread), 1e3)
        points["digit"] = np.nan_to_num(np.maximum.reduceat(readings["digit"], starts))
    points["runs"] = np.minimum(runs, 2**16 - 1)


def _typical(values: NDArray[np.float64], starts: NDArray[np.intp], runs: NDArray[np.intp]) -> NDArray[np.float64]:
    """What `typical` gives, for many points at once. Each point's values are in ascending order, with NaN last."""
    least, most = values[starts], values[starts + runs - 1]
    geometric = np.exp(np.add.reduceat(np.log(values), starts) / runs)
    plain = np.add.reduceat(values / np.repeat(runs, runs), starts)
    return np.where(least == most, least, np.where((least > 0) & (most < np.inf), geometric, plain))
