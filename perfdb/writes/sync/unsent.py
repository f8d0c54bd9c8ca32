"""Finds what a remote lacks. Each thing has a mark, a hash of its content, and each parcel lists the marks it holds."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import NamedTuple, TypeVar

from perfdb.profiles import StoredProfile
from perfdb.records import Alias, Edit, Origin, Run
from perfdb.store.acceptances import Acceptance, acceptance_records
from perfdb.store.numbering import short_digest
from perfdb.store.reads.reader import Reader
from perfdb.stored import StoredSource, run_number
from perfdb.writes.apply_edits import as_given, by_run

Thing = TypeVar("Thing")
Sent = Callable[[], Iterable[int]]
"""Gives the marks of what the remote holds."""
_RUNS_A_PARCEL = 20_000
_GUESSED = (Origin.FILE_NAME, Origin.SIBLINGS)


@dataclass(slots=True)
class Parcel:
    """What goes into one file."""

    sources: list[tuple[StoredSource, list[int]]] = field(default_factory=list)
    """Each with the numbers of those of its runs that go."""
    removed: list[str] = field(default_factory=list)
    """The ids of removed runs."""
    profiles: list[StoredProfile] = field(default_factory=list)
    aliases: list[Alias] = field(default_factory=list)
    acceptances: list[Acceptance] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    new_runs: int = 0
    """How many of its runs the remote lacks as they are. The others only show where a grown file's new ones start."""

    @property
    def runs(self) -> int:
        """How many runs it holds."""
        return sum(len(numbers) for _, numbers in self.sources)

    def marked(self, by_mark: Mapping[int, Thing]) -> list[Thing]:
        """Notes the marks of some things that it takes, and returns the things."""
        self.marks += by_mark
        return list(by_mark.values())


class _MarkedRun(NamedTuple):
    line: int
    number: int
    """Its id, which serves as the mark that it was sent at all."""
    mark: int


def unsent(reader: Reader, source_ids: set[int] | None, sent: Sent, *, logs: bool) -> list[Parcel]:
    """Parcels with all that lacks a `sent` mark. Of the sources only these are looked at; None stands for all."""
    edits, profiles = by_run(reader.edits()), defaultdict[int | None, dict[int, StoredProfile]](dict)
    for mark, profile in _new({_profile_mark(one): one for one in reader.profiles()}, sent).items():
        profiles[profile.source_id][mark] = profile
    wanted = None if source_ids is None else source_ids.union(filter(None, profiles))
    sources = [(stored, _marked_runs(reader, stored, edits)) for stored in reader.sources(wanted).values()]
    own_marks = {stored.id: _source_marks(stored, len(runs), logs) for stored, runs in sources}
    new = {mark for _, runs in sources for run in runs for mark in (run.number, run.mark)}.union(*own_marks.values())
    new.difference_update(sent())

    parcels = [Parcel()]
    for stored, runs in sources:
        its_profiles = profiles.pop(stored.id, {})
        # A merge drops a profile whose log has no run.
        going = _runs_to_send(runs, new) or (runs[:1] if its_profiles else [])
        if going or its_profiles or not new.isdisjoint(own_marks[stored.id]):
            if parcels[-1].runs >= _RUNS_A_PARCEL:
                parcels.append(Parcel())
            parcel = parcels[-1]
            parcel.sources.append((stored._replace(kept=stored.kept and logs), [run.number for run in going]))
            parcel.marks += [*own_marks[stored.id], *(mark for run in going for mark in (run.number, run.mark))]
            parcel.new_runs += sum(run.mark in new for run in going)
            parcel.profiles += parcel.marked(its_profiles)

    last = parcels[-1]
    removals = {
        short_digest(astuple(edit)): id for id, some in edits.items() for edit in some if edit.field == "removed"
    }
    acceptances = {short_digest(repr(one)): one for one in acceptance_records(reader)}
    last.removed = last.marked(_new(removals, sent))
    last.aliases = last.marked(_new({short_digest(astuple(alias)): alias for alias in reader.alias_records()}, sent))
    last.acceptances = last.marked(_new(acceptances, sent))
    last.profiles += [profile for some in profiles.values() for profile in last.marked(some)]
    if last.removed:  # A merge applies a removal only beside the run's source, whose mark has changed with it.
        last.sources += [(stored._replace(kept=False), []) for one in parcels[:-1] for stored, _ in one.sources]
    return [parcel for parcel in parcels if parcel.marks]


def _new(by_mark: Mapping[int, Thing], sent: Sent) -> dict[int, Thing]:
    marks = set(by_mark).difference(sent()) if by_mark else ()
    return {mark: thing for mark, thing in by_mark.items() if mark in marks}


def _runs_to_send(runs: Sequence[_MarkedRun], new: Collection[int]) -> list[_MarkedRun]:
    """The changed runs, and of a file that grew, the end from its last old run on.

    By that run a merge knows that the ones above it stand, and that any below it which are gone were unfinished.
    """
    first_new = min((run.line for run in runs if run.number in new), default=None)
    if first_new is None:
        return [run for run in runs if run.mark in new]
    start = max((run.line for run in runs if run.line < first_new), default=0)
    return [run for run in runs if run.line >= start or run.mark in new]


def _marked_runs(reader: Reader, stored: StoredSource, edits: dict[str, list[Edit]]) -> list[_MarkedRun]:
    runs: Iterator[Run] = (one.run for page in reader.run_pages(reader.numbers_from(stored.id)) for one in page)
    return [_MarkedRun(run.line or 0, run_number(run.id), _run_mark(run, edits.get(run.id, ()))) for run in runs]


def _run_mark(stored: Run, edits: Iterable[Edit]) -> int:
    """It leaves out what each database works out for itself, or clones would keep sending the same runs."""
    run = as_given(stored)
    work = run.backend, dict(run.params), run.hardware, run.commit and run.commit.name, run.dirty
    results = sorted((one.metric, one.unit, repr(one.value), len(one.samples)) for one in run.results)
    name = "" if run.origins.get("benchmark") in _GUESSED else run.benchmark
    return short_digest(
        run.id, name, work, dict(run.env), run.failure, run.excluded, results, [edit.time for edit in edits]
    )


def _source_marks(stored: StoredSource, runs: int, logs: bool) -> list[int]:
    source = stored.source
    return [
        short_digest(source.digest, dict(source.place), runs),
        *[short_digest(source.digest, "log")] * (logs and stored.kept),
    ]


def _profile_mark(profile: StoredProfile) -> int:
    return short_digest(profile.file.key, profile.is_removed, dict(profile.file.context))
