"""Searches histories for change points: a batch at a time from their start, or on from an earlier search."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfdb.queries.changes.gathering import PLACED, Gatherer, batches, points_of
from perfdb.queries.changes.survey import Sighting, Spot, Survey
from perfdb.queries.series.points import TREND_POINTS, PointMaker, by_series
from perfdb.queries.series.selection import Selection
from perfdb.queries.series.timeline import Timeline
from perfdb.stats.changepoints.detection import Detected, Points, detect
from perfdb.stats.changepoints.steps import Move
from perfdb.stats.kinds import metric_kind
from perfdb.store.reads import histories
from perfdb.store.reads.reader import Reader
from perfdb.stored import Observation, run_id


class SearchResult(NamedTuple):
    """A survey, with what is needed to extend it when commits are added."""

    survey: Survey
    tail: bytes
    """The points that a later commit can cause to be judged anew."""


class _SearchInput(NamedTuple):
    points: Points
    """From `_tail_start(earlier)` on, whether finite or not."""
    earlier: Survey = Survey()
    spots: Sequence[Spot] | None = None
    """By place, where some point has no commit. Otherwise a place is one on the line."""


class HistorySearch:
    """Makes surveys from the runs that a filter keeps. Valid within one snapshot."""

    def __init__(self, reader: Reader, line: Timeline, is_ordered: bool, selection: Selection) -> None:
        self._reader, self._line, self._is_ordered, self._selection = reader, line, is_ordered, selection
        self.gatherer, self._maker = Gatherer(reader, line), PointMaker(reader, line)

    def from_start(self, series_ids: Collection[int], advance: Callable[[int], None]) -> dict[int, SearchResult]:
        """Searches the whole history of each series. `advance` is often told how many series' worth is done."""
        found: dict[int, SearchResult] = {}

        def has_read(batch: Collection[int], share: float) -> None:
            advance(len(found) + int(len(batch) * share / 2))

        def has_judged(batch: Collection[int], share: float) -> None:
            has_read(batch, 1 + share)  # Reading and judging take about as long.

        for batch in batches(histories.result_counts(self._reader, series_ids)):
            tasks, one_by_one = {}, list(batch)
            if self._selection.keeps_every_run:
                gathered, one_by_one = self.gatherer.histories(batch, partial(has_read, batch))
                tasks = {id: _SearchInput(points) for id, points in gathered.items()}
            for id in one_by_one:
                tasks[id] = self._run_by_run(id)
                has_read(batch, len(tasks) / len(batch))
            found |= self._judged(tasks, partial(has_judged, batch))
        return dict.fromkeys(series_ids, SearchResult(Survey(), b"")) | found

    def extended(self, earlier: Mapping[int, SearchResult], additions: Mapping[int, Points]) -> dict[int, SearchResult]:
        """Carries earlier searches on over new or changed points. One that would have to start again is left out."""
        tasks = {}
        for id, (survey, tail) in earlier.items():
            old, new = np.frombuffer(tail, PLACED), additions[id]
            untouched = np.isfinite(old["value"][old["place"] < new["place"][0]]).sum()
            if not survey.relied_on or _tail_start(survey) + untouched >= survey.relied_on:
                if len(old) and old["place"][-1] >= new["place"][0]:
                    both = np.concatenate([new, old])
                    tasks[id] = _SearchInput(both[np.unique(both["place"], return_index=True)[1]], survey)
                else:
                    tasks[id] = _SearchInput(np.frombuffer(tail + new.tobytes(), PLACED), survey)
        return self._judged(tasks)

    def _run_by_run(self, id: int) -> _SearchInput:
        found: list[Observation] = by_series(self._reader.observations_of([id]))[id]
        found = [one for one in self._selection.kept(found) if one.counts]
        runs = {run_id(one.run_number): one for one in found}
        points = self._maker.history(found)
        spots, rows = [], []
        for place, point in enumerate(points):
            commit_id = runs[point.run_ids[0]].commit_id
            spots.append(Spot(commit_id) if commit_id else Spot(None, point.run_ids[0], point.time))
            own = [runs[run] for run in point.run_ids]
            rows += [(histories.reading_key(one, place), one.value, one.resolution) for one in own]
        return _SearchInput(points_of(rows), spots=spots)

    def _judged(
        self, tasks: Mapping[int, _SearchInput], on_round: Callable[[float], None] | None = None
    ) -> dict[int, SearchResult]:
        finite = [_finite(task.points) for task in tasks.values()]
        earlier = [task.earlier for task in tasks.values()]
        detected = detect(
            [points[one.resume - _tail_start(one) :] for points, one in zip(finite, earlier, strict=True)],
            [one.resume for one in earlier],
            [metric_kind(self._selection.all_series[id]) for id in tasks],
            on_round,
        )
        return dict(zip(tasks, map(self._worked, tasks.values(), finite, detected), strict=True))

    def _worked(self, task: _SearchInput, finite: Points, detected: Detected) -> SearchResult:
        earlier, start, values, places = task.earlier, _tail_start(task.earlier), finite["value"], finite["place"]

        def spot(place: int) -> Spot:
            return Spot(self._line.line[place]) if task.spots is None else task.spots[place]

        def sighting(move: Move) -> Sighting:
            first, last = move.start - start - (move.kind == "step"), move.end - start
            runs = int(finite["runs"][last])
            return Sighting(move, spot(places[first]), spot(places[last]), _trend(values, move, start), runs)

        settled = (*earlier.sightings[: earlier.settled], *map(sighting, detected.settled))
        is_ordered = self._is_ordered or self._has_order([spot(place) for place in places.tolist()])
        is_ordered &= task.spots is None or _has_times(task.spots)
        beyond = task.points["place"][task.points["place"] > places[-1]] if 0 < len(finite) < len(task.points) else []
        survey = Survey(
            start + len(finite),
            tuple(map(spot, places[-2:].tolist())),
            tuple(values[-TREND_POINTS:].tolist()),
            spot(beyond[0]) if len(beyond) else None,
            (*settled, *map(sighting, detected.open)) if is_ordered else (),
            len(settled),
            detected.resume,
            max(earlier.relied_on, detected.relied_on),
            is_ordered,
            self._is_ordered and task.spots is None,
        )
        dropped = _tail_start(survey) - start
        tail = task.points[task.points["place"] >= places[dropped]] if dropped else task.points
        return SearchResult(survey, tail.tobytes() if survey.by_commit else b"")

    def _has_order(self, spots: Sequence[Spot]) -> bool:
        return self._line.is_ordered(spot.commit_id for spot in spots if spot.commit_id)


def _has_times(spots: Sequence[Spot]) -> bool:
    """Runs with no commit are in order only if they have times, and not mostly the same one, as one file's runs do."""
    times = [spot.time for spot in spots if not spot.commit_id]
    return len(spots) < 2 or not times or (None not in times and 2 * len(set(times)) > len(times))


def _tail_start(survey: Survey) -> int:
    return max(survey.resume - TREND_POINTS, 0)


def _finite(points: Points) -> Points:
    is_finite = np.isfinite(points["value"])
    return points if is_finite.all() else points[is_finite]


def _trend(values: NDArray[np.float64], move: Move, start: int) -> list[float]:
    """The points around a step, or some from all along a slope."""
    if move.kind == "step":
        end = min(move.start - start + TREND_POINTS // 2, len(values))
        shown = values[max(end - TREND_POINTS, 0) : end]
    else:
        shown = values[np.linspace(move.start, move.end, TREND_POINTS).astype(int) - start]
    return [float(value) for value in shown]
