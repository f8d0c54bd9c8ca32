"""The runs that make up one side of a comparison."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice

from perfdb.analysis.evidence import WINDOW
from perfdb.analysis.order import when
from perfdb.errors import UsageError
from perfdb.git import short_name
from perfdb.queries.comparing.ancestry import Ancestry
from perfdb.queries.points import OfRun, by_series, could_be
from perfdb.queries.selection import Selection
from perfdb.records import Commit, Series
from perfdb.store.reader import Reader
from perfdb.stored import Observation, RunHeader, Workload

DIRTY = "-dirty"
_COMMITS_A_READ = 10
_MOST_COMMITS = 200
_MOST_EARLIER_RESULTS = 20_000
"""With _MOST_COMMITS, this keeps the cost of a comparison from growing with the database."""

History = Mapping[Series, Sequence[Sequence[float]]]


@dataclass(frozen=True, slots=True)
class SideRuns:
    name: str
    results: Mapping[Series, Sequence[Observation]] = field(default_factory=dict)
    """Those that count."""
    crashes: Sequence[tuple[Workload, RunHeader]] = ()
    commit: Commit | None = None
    dirty: str | None = None


@dataclass(frozen=True, slots=True)
class Sides:
    """Finds sides among the runs that a filter keeps. Valid within one snapshot."""

    reader: Reader
    selection: Selection
    ancestry: Ancestry

    def head(self, name: str) -> SideRuns:
        dirty = name.endswith(DIRTY) and not self.ancestry.is_stored(name)
        plain = name.removesuffix(DIRTY) if dirty else name
        commit = self.ancestry.find(plain)
        runs = self.reader.headers_at(self.ancestry.ids(commit.name))
        edited = [run for run in runs if run.dirty is not None and run.excluded is None]
        if dirty and not edited:
            raise UsageError(f"No run of {short_name(commit)} was made with uncommitted changes. Leave out {DIRTY}.")
        if dirty:
            return self.at(commit, max(edited, key=lambda run: (run.time or 0, run.source_id)).dirty)
        if not runs:
            raise self.ancestry.unmeasured(name, commit)
        if all(run.dirty is not None for run in runs):
            raise UsageError(f"Every run of {name} was made with uncommitted changes. Name those {name}{DIRTY}.")
        return self.at(commit)

    def base(self, commit: Commit, head: SideRuns) -> SideRuns | None:
        """At the commit, else at its nearest ancestor that has results."""
        own = self.at(commit)
        if own.results:
            return own
        if not self.selection.series:
            return own if self.ancestry.ids(commit.name) else SideRuns(own.name, commit=commit)
        for ancestor in islice(self.ancestry.before(commit), _MOST_COMMITS):
            if (ancestor != head.commit or head.dirty) and (found := self.at(ancestor)).results:
                return found
        return own if self.ancestry.ids(commit.name) else None

    def at(self, commit: Commit, dirty: str | None = None) -> SideRuns:
        ids = self.ancestry.ids(commit.name)
        found = self.selection.kept(self.reader.observations_at(ids, self.selection.series_ids))
        crashed = [run for run in self.reader.failed_runs() if run.commit_id in ids and run.dirty == dirty]
        results = by_series(one for one in found if one.counts and one.dirty == dirty)
        name = short_name(commit) + DIRTY * bool(dirty)
        return SideRuns(name, self._named(results), self._crashes(crashed), commit, dirty)

    def latest(self, name: str) -> SideRuns:
        """Each series at the newest commit that has it. Runs with no commit are taken together, as repeats."""
        found = self.selection.kept(self.reader.observations_of(self.selection.series))
        clean = by_series(one for one in found if one.counts and one.dirty is None)
        results = self._named({id: self._newest(runs) for id, runs in clean.items()})
        crashes = self._crashes(run for run in self.reader.failed_runs() if run.dirty is None)
        unmeasured = [crash for crash in crashes if not any(could_be(crash[0], series) for series in results)]
        return SideRuns(name, results, unmeasured)

    def history(self, base: SideRuns, head: SideRuns) -> History:
        """The values of the base's series at the commits before it, oldest first."""
        wanted = {runs[0].series_id: series for series, runs in base.results.items()}
        found: dict[int, list[list[float]]] = {id: [] for id in wanted}
        earlier = islice(
            (c for c in self.ancestry.before(base.commit) if c != head.commit) if base.commit else (), _MOST_COMMITS
        )
        budget = _MOST_EARLIER_RESULTS
        while budget > 0 and (short := [id for id, points in found.items() if len(points) < WINDOW]):
            commits = list(islice(earlier, _COMMITS_A_READ))
            if not commits:
                break
            place = {id: n for n, commit in enumerate(commits) for id in self.ancestry.ids(commit.name)}
            values: list[dict[int, list[float]]] = [defaultdict(list) for _ in commits]
            observations = self.reader.observations_at(place, short)
            for one in self.selection.kept(observations):
                if one.failure is None and one.excluded is None and one.dirty is None:
                    values[place[one.commit_id or 0]][one.series_id].append(one.value)
            for id, runs in chain.from_iterable(at_commit.items() for at_commit in values):
                found[id].append(runs)
            budget -= len(observations)
        return {wanted[id]: points[:WINDOW][::-1] for id, points in found.items()}

    def _newest(self, runs: Sequence[Observation]) -> list[Observation]:
        position = self.ancestry.timeline.position

        def recency(run: OfRun) -> tuple[int, float]:
            if run.commit_id and run.commit_id in position:
                return 1, position[run.commit_id]
            return 0, (when(self.ancestry.stored[run.commit_id]) if run.commit_id else None) or 0

        loose, placed = [run for run in runs if run.commit_id is None], [run for run in runs if run.commit_id]
        if not placed:
            return loose
        newest = self.ancestry.stored[max(placed, key=recency).commit_id or 0]
        ids = self.ancestry.ids(newest.commit.name)
        at_commit = [run for run in placed if run.commit_id in ids]
        then = max(run.time or when(newest) or float("inf") for run in at_commit)
        return [run for run in loose if (run.time or 0) > then] or at_commit

    def _named(self, results: Mapping[int, Sequence[Observation]]) -> dict[Series, Sequence[Observation]]:
        return {self.selection.series[id]: runs for id, runs in results.items()}

    def _crashes(self, runs: Iterable[RunHeader]) -> list[tuple[Workload, RunHeader]]:
        kept = [run for run in self.selection.kept(runs) if run.excluded is None]
        workloads = self.reader.workloads(run.workload_id for run in kept) if kept else {}
        return [(workloads[run.workload_id], run) for run in kept if self._could_be_kept(workloads[run.workload_id])]

    def _could_be_kept(self, crashed: Workload) -> bool:
        return self.selection.keeps_series(crashed) or any(could_be(crashed, s) for s in self.selection.series.values())
