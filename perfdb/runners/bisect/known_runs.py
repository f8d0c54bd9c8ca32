"""The runs that a bisection has of each revision: those stored before by the same launch, and those that it makes."""

import math
from collections.abc import Sequence

from perfdb.records import Run, Series
from perfdb.runners.commands.run import take
from perfdb.runners.launch.checkout import Revision, without_carried
from perfdb.runners.launch.launch import Launch, in_turns
from perfdb.runners.launch.outcomes import counts, series_of
from perfdb.runners.session import Session
from perfdb.stats.bisection import made_in_turns


class KnownRuns:
    """Supplies a bisection with successful runs, and makes new ones only where the stored ones do not suffice."""

    def __init__(self, session: Session, *, reuse: bool) -> None:
        self._session, self._reuse = session, reuse
        self._earlier: dict[Revision, list[Run]] = {}

    def earlier(self, launch: Launch, revision: Revision) -> list[Run]:
        """The launch's runs at this revision from before the bisection, unless it was told to reuse none."""
        if not self._reuse:
            return []
        if revision not in self._earlier:
            self._earlier[revision] = self._stored_at(revision)
        digest = self._session.digest(launch)
        return [run for run in self._earlier[revision] if run.env.get("launch") == digest]

    def of(self, launch: Launch, revision: Revision) -> list[Run]:
        """All the launch's runs at this revision, earlier and new."""
        made = [one for one in self._session.outcomes if one.revision == revision and one.launch == launch]
        return [*self.earlier(launch, revision), *(run for one in made for run in one.runs if counts(run))]

    def failure(self, revision: Revision) -> str | None:
        """Why a run at this revision failed or was excluded during the bisection, if one was."""
        reasons = (one.failure or one.excluded for one in self._session.outcomes if one.revision == revision)
        return next(filter(None, reasons), None)

    def paired(self, launch: Launch, pair: tuple[Revision, Revision], runs: int) -> tuple[list[Run], list[Run]] | None:
        """Existing runs of two revisions that were made in turns; None if there are fewer than `runs` a side."""
        found = [self.of(launch, revision) for revision in pair]
        times = [sorted({run.time or 0 for run in side}) for side in found]
        kept = [{side[i] for i in places} for side, places in zip(times, made_in_turns(*times), strict=True)]
        if len(kept[0]) < runs:
            return None
        one, other = ([run for run in side if run.time in wanted] for side, wanted in zip(found, kept, strict=True))
        return one, other

    def in_turns(
        self, launches: Sequence[Launch], pair: tuple[Revision, Revision], runs: int, later: int = 0
    ) -> tuple[list[Run], list[Run]]:
        """Runs of two revisions that were made in turns. They are measured now if too few are stored."""
        stored = [self.paired(launch, pair, runs) for launch in launches]
        lacking = [launch for launch, found in zip(launches, stored, strict=True) if found is None]
        lacking = [launch for launch in lacking if all(self._session.build(launch, revision) for revision in pair)]
        made = take(self._session, in_turns(lacking, pair, runs), later=later)
        one, other = (
            [run for found in stored if found for run in found[side]]
            + [run for outcome in made if outcome.revision == revision for run in outcome.runs if counts(run)]
            for side, revision in enumerate(pair)
        )
        return one, other

    def _stored_at(self, revision: Revision) -> list[Run]:
        new = {run.id for outcome in self._session.outcomes for run in outcome.runs}
        project = self._session.project
        with project.store.reading() as reader:
            ids = [id for id, stored in reader.commits().items() if stored.commit.name == revision.commit.name]
            headers = [header for header in reader.headers_at(ids) if without_carried(header.dirty) == revision.dirty]
            contexts = reader.contexts(header.context_id for header in headers)
            runs = reader.runs(
                header.run_number
                for header in headers
                if header.failure is None and header.excluded is None and "launch" in contexts[header.context_id].env
            )
        return [stored.run for stored in runs if stored.run.id not in new and "rerun" not in stored.run.env]


def values_of(series: Series, runs: Sequence[Run]) -> list[float]:
    """The finite values that the runs have for one series."""
    found = (result.value for run in runs for result in run.results if series_of(run, result) == series)
    return [value for value in found if math.isfinite(value)]
