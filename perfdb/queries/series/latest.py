"""The latest results of each series, found without reading whole histories."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from perfdb.queries.series.ancestry import Ancestry
from perfdb.queries.series.points import PointMaker, whole_histories
from perfdb.queries.series.selection import OfRun, Selection
from perfdb.queries.series.timeline import Timeline
from perfdb.stats.order import when
from perfdb.store.reads.reader import Reader
from perfdb.stored import Observation
from perfdb.terms.conditions import is_throttled

_GROWTH = 4
_WORTH_A_SWEEP = 1 / 4
"""Reading by commit passes over every series, so for a smaller share of them their own histories are cheaper."""


def latest_results(
    reader: Reader, selection: Selection, series_ids: Collection[int], line: Timeline, ancestry: Ancestry
) -> Iterator[tuple[int, list[Observation]]]:
    """Each series' id with its results at no commit, and back at least to the newest commit that has a clean one."""
    pending, read = set(series_ids), set[int | None]()
    found: dict[int, list[Observation]] = defaultdict(list)
    end, size = len(line.line), 1
    while end > 0 and pending and (size <= _GROWTH or len(pending) > _WORTH_A_SWEEP * len(selection.all_series)):
        names = (line.commits[id].commit.name for id in line.line[max(0, end - size) : end])
        commit_ids = {None, *(id for name in names for id in ancestry.ids(name))} - read
        for run in selection.kept(reader.observations_at(commit_ids, pending)):
            found[run.series_id].append(run)
            if run.commit_id in line.position and _is_clean(run):
                pending.discard(run.series_id)
        end, size, read = end - size, size * _GROWTH, read | commit_ids
    yield from ((id, runs) for id, runs in found.items() if id not in pending)
    yield from whole_histories(reader, selection, sorted(pending))


def latest_runs(
    reader: Reader, selection: Selection, ancestry: Ancestry, maker: PointMaker
) -> tuple[dict[int, list[Observation]], list[Observation]]:
    """By series id: the clean runs at its newest commit, or those with no commit that were made since.

    Also the results that would have been among them, had their GPU not been throttled.
    """
    latest, throttled = {}, []
    for id, found in latest_results(reader, selection, selection.series, ancestry.timeline, ancestry):
        clean = [run for run in found if _is_clean(run)]
        placed, loose = [run for run in clean if run.commit_id], [run for run in clean if not run.commit_id]
        if runs := _newest(ancestry, maker, placed, loose):
            latest[id] = runs
        for run in (run for run in found if run.dirty is None and is_throttled(run.excluded)):
            if not runs or run.commit_id == runs[0].commit_id or is_later(ancestry, maker, run, runs):
                throttled.append(run)
    return dict(sorted(latest.items())), throttled


def is_later(ancestry: Ancestry, maker: PointMaker, run: OfRun, others: Collection[OfRun]) -> bool:
    """Whether the run is known to come after all the others."""
    if run.commit_id and all(other.commit_id for other in others):
        return all(_recency(ancestry, run) > _recency(ancestry, other) for other in others)
    if not run.commit_id and not any(other.commit_id for other in others):
        return False  # They are repeats of one another.
    return bool(maker.made_since([run], others))


def _is_clean(run: Observation) -> bool:
    return run.counts and run.dirty is None


def _newest(
    ancestry: Ancestry, maker: PointMaker, placed: Sequence[Observation], loose: list[Observation]
) -> list[Observation]:
    if not placed:
        return maker.standing(loose, [])
    newest = ancestry.stored[max(placed, key=lambda run: _recency(ancestry, run)).commit_id or 0]
    ids = ancestry.ids(newest.commit.name)
    at_commit = [run for run in placed if run.commit_id in ids]
    return maker.standing(loose, at_commit)


def _recency(ancestry: Ancestry, run: OfRun) -> tuple[int, float]:
    """Another branch's commit serves only where the line has none."""
    id, position = run.commit_id or 0, ancestry.timeline.position
    return (1, position[id]) if id in position else (0, when(ancestry.stored[id]) or 0)
