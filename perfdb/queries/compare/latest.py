"""The latest results of each series, found without reading whole histories."""

from collections.abc import Collection, Iterable, Sequence

from perfdb.queries.series.ancestry import Ancestry
from perfdb.queries.series.points import PointMaker, by_series
from perfdb.queries.series.selection import OfRun, Selection
from perfdb.stats.order import when
from perfdb.store.reads.reader import Reader
from perfdb.stored import Observation
from perfdb.terms.conditions import is_throttled

_GROWTH = 4
_WORTH_A_SWEEP = 1 / 4
"""Reading by commit passes over every series, so for a smaller share of them their own histories are cheaper."""


def latest_runs(
    reader: Reader, selection: Selection, ancestry: Ancestry, maker: PointMaker
) -> tuple[dict[int, list[Observation]], list[Observation]]:
    """By series id: the clean runs at its newest commit, or those with no commit that were made since.

    Also the results that would have been among them, had their GPU not been throttled.
    """
    throttled: list[Observation] = []

    def clean(found: Iterable[Observation]) -> dict[int, list[Observation]]:
        kept = [one for one in selection.kept(found) if one.dirty is None]
        throttled.extend(one for one in kept if is_throttled(one.excluded))
        return by_series(one for one in kept if one.counts)

    def is_current(run: Observation) -> bool:
        runs = latest.get(run.series_id)
        return not runs or run.commit_id == runs[0].commit_id or is_later(ancestry, maker, run, runs)

    line, pending = ancestry.timeline.line, set(selection.series)
    loose, placed = clean(reader.observations_at([None], pending)), dict[int, list[Observation]]()
    end, size = len(line), 1
    while end > 0 and pending and (size <= _GROWTH or len(pending) > _WORTH_A_SWEEP * len(selection.all_series)):
        names = (ancestry.stored[id].commit.name for id in line[max(0, end - size) : end])
        placed |= clean(reader.observations_at({id for name in names for id in ancestry.ids(name)}, pending))
        pending -= placed.keys()
        end, size = end - size, size * _GROWTH
    placed |= clean(one for one in reader.observations_of(pending) if one.commit_id) if pending else {}
    latest = {id: _newest(ancestry, maker, placed.get(id, []), loose.get(id, [])) for id in sorted({*placed, *loose})}
    return latest, list(filter(is_current, throttled))


def is_later(ancestry: Ancestry, maker: PointMaker, run: OfRun, others: Collection[OfRun]) -> bool:
    """Whether the run is known to come after all the others."""
    if run.commit_id and all(other.commit_id for other in others):
        return all(_recency(ancestry, run) > _recency(ancestry, other) for other in others)
    if not run.commit_id and not any(other.commit_id for other in others):
        return False  # They are repeats of one another.
    return bool(maker.made_since([run], others))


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
