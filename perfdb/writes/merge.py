"""Joins another database into this one. Every choice is made by content, so order and repetition change nothing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from perfdb.errors import DatabaseError
from perfdb.ingest.identity import derived_id
from perfdb.project import Project
from perfdb.records import Chunk, Edit, Notice, Run
from perfdb.store.reads.reader import Reader
from perfdb.store.store import Store
from perfdb.store.writer import Writer
from perfdb.stored import StoredRun, StoredSource, run_number
from perfdb.writes.apply_edits import EXPORTED, by_run, settled, unrenamed
from perfdb.writes.ingest.known_files import Kin, find_kin, given_to, is_another_file
from perfdb.writes.ingest.pipeline import Progress
from perfdb.writes.reconcile import reconciled
from perfdb.writes.renames import misnamed, names_in
from perfdb.writes.setups.apply import tell_setups_apart
from perfdb.writes.successors import Predecessors, agree, same_content, start_of

_PAGE = 1000


@dataclass(slots=True)
class MergeSummary:
    added: int = 0
    """Runs."""
    known: int = 0
    updated: int = 0
    """Known runs that the other database completed, edited or gave context."""
    removed: int = 0
    """Runs that had been removed there."""
    warnings: list[Notice] = field(default_factory=list)
    dry_run: bool = False


def merge(project: Project, others: Sequence[Store], *, dry_run: bool, progress: Progress | None) -> MergeSummary:
    """All or nothing."""
    summary = MergeSummary(dry_run=dry_run)
    for other in others:
        if not other.exists():
            raise DatabaseError(f"There is no database at {other.name} to take in. Nothing was merged.")
    with project.store.trial() if dry_run else project.store.writing() as writer:
        for other in others:
            if other.name != project.store.name:
                with other.reading() as reader:
                    _Merge(project, writer, reader, summary).run(progress)
    if not dry_run:
        tell_setups_apart(project)
    return summary


@dataclass(frozen=True, slots=True)
class _TheirChunks:
    """Read from the other database each time that they are gone through."""

    reader: Reader
    digest: str

    def __iter__(self) -> Iterator[Chunk]:
        return self.reader.chunks(self.digest)


class _Merge:
    def __init__(self, project: Project, ours: Writer, theirs: Reader, summary: MergeSummary) -> None:
        self._project, self._ours, self._theirs, self._summary = project, ours, theirs, summary
        known = ours.aliases()
        ours.add_aliases(theirs.alias_records())
        self._aliases = ours.aliases()
        self._has_new_aliases = self._aliases != known
        self._refused = False
        self._their_edits = by_run(theirs.edits())

    def run(self, progress: Progress | None) -> None:
        self._ours.add_acceptances_of(self._theirs)
        self._take_removals()
        sources = self._theirs.sources().values()
        for done, stored in enumerate(sources):
            if progress:
                progress(done, len(sources), stored.source.path)
            self._take_source(stored)
        if self._has_new_aliases:
            self._rename()

    def _take_removals(self) -> None:
        removals = [edits for edits in self._their_edits.values() if any(edit.field == "removed" for edit in edits)]
        for old in self._ours.runs(run_number(edits[0].run) for edits in removals if _was_of_a_file(edits)):
            source = self._ours.sources([old.source_id])[old.source_id]
            if not old.portable and not _kin_in(self._theirs, source, self._ours):
                self._move(old, derived_id(old.run.id, source.source.digest))
        self._ours.add_edits([edit for edits in removals for edit in edits])
        gone = self._ours.runs(run_number(edits[0].run) for edits in removals)
        self._ours.remove_runs([run_number(old.run.id) for old in gone])
        self._summary.removed += len(gone)
        for source_id in {old.source_id for old in gone}:
            self._ours.forget_bytes_if_unused(source_id)

    def _take_source(self, stored: StoredSource) -> None:
        source = replace(stored.source, side_files=self._theirs.side_files(stored.id))
        chunks = _TheirChunks(self._theirs, source.digest) if stored.kept else None
        self._refused = False
        kin = _kin_in(self._ours, stored, self._theirs)
        theirs_leads = kin is None or _rank(stored) < _rank(kin.stored)
        if kin and not theirs_leads:
            source_id = kin.stored.id
        else:
            source_id = self._ours.put_source(source, chunks, kin.stored.id if kin else None)
            self._ours.put_plans(source_id, [plan for plan, _ in self._theirs.plans(stored.id)])
        numbers = [header.run_number for header in self._theirs.headers_from([stored.id])]
        successors = self._successors(source_id, numbers, theirs_leads) if kin else self._spared(source.digest, numbers)
        for page in _pages(self._theirs, numbers):
            self._take_runs(page, source_id, successors)
        if self._refused:
            self._ours.forget_bytes_if_unused(source_id)

    def _spared(self, digest: str, numbers: Sequence[int]) -> dict[str, str]:
        """For a file that is new here: a removal under one of its ids was of a run in a file that only starts alike."""
        removed = [run_number(id) for id, edits in by_run(self._ours.edits(numbers)).items() if _was_of_a_file(edits)]
        return {new.run.id: derived_id(new.run.id, digest) for new in self._theirs.runs(removed) if not new.portable}

    def _successors(self, source_id: int, numbers: Sequence[int], theirs_leads: bool) -> dict[str, str]:
        """A run that one side has only unfinished has two ids. Ours take the leading side's; theirs are returned."""
        ours = {header.run_number for header in self._ours.headers_from([source_id])}
        removed = {run_number(edit.run) for edit in self._ours.edits(set(numbers) - ours) if edit.field == "removed"}
        only_ours = [old for page in _pages(self._ours, sorted(ours - set(numbers))) for old in page]
        only_theirs = [new for page in _pages(self._theirs, sorted(set(numbers) - ours - removed)) for new in page]
        # An exported run has one id, and may only be held under another export.
        only_ours, only_theirs = (
            [one for one in side if not (one.portable and one.run.exported_from)] for side in (only_ours, only_theirs)
        )
        lesser, leading = (only_ours, only_theirs) if theirs_leads else (only_theirs, only_ours)
        leading.sort(key=lambda new: new.run.line or 0)
        candidates = sorted((old.run for old in lesser), key=lambda run: run.line or 0)
        predecessors = Predecessors(candidates, {start_of(new.run) for new in leading})
        pairs = {earlier.id: new.run.id for new in leading if (earlier := predecessors.of(new.run))}
        if not theirs_leads:
            return pairs
        for old in only_ours:
            if old.run.id in pairs:
                self._move(old, pairs[old.run.id])
        return {}

    def _take_runs(self, page: Sequence[StoredRun], source_id: int, successors: dict[str, str]) -> None:
        ids = [successors.get(new.run.id, new.run.id) for new in page]
        held = self._by_id(ids)
        ids = [self._own_id(new, id, held.get(id), source_id) for new, id in zip(page, ids, strict=True)]
        held = self._by_id(ids) if held else {}
        pairs = list(zip(page, ids, strict=True))
        self._ours.add_edits(
            [replace(edit, run=id) for new, id in pairs for edit in self._their_edits.get(new.run.id, ())]
        )
        edits, writes = by_run(self._ours.edits(map(run_number, ids))), []
        for new, id in pairs:
            old, arriving = held.get(id), new._replace(run=self._as_ours(replace(new.run, id=id)), source_id=source_id)
            joined = self._joined(old, arriving, edits[id]) if old else arriving
            if (run := settled(joined.run, edits[id], self._aliases, self._project.resolved)) is None:
                self._refused = True
                continue
            unchanged = old is not None and same_content(run, old.run)
            self._summary.added += old is None
            self._summary.known += old is not None
            self._summary.updated += old is not None and not unchanged
            if old is None or not unchanged or joined.source_id != old.source_id:
                writes.append(joined._replace(run=run))
        self._ours.remove_runs([run_number(new.run.id) for new in writes if new.run.id in held])
        self._ours.add_runs(writes)

    def _joined(self, old: StoredRun, new: StoredRun, edits: Sequence[Edit]) -> StoredRun:
        old = old._replace(run=self._as_ours(old.run))
        if old.source_id == new.source_id and same_content(old.run, new.run):
            return old
        sources = self._ours.sources([old.source_id, new.source_id])
        joined, conflicts = reconciled(old, new, lambda stored: sources[stored.source_id].source.path)
        for key in conflicts.keys() - {edit.field.removeprefix("params.") for edit in edits}:
            self._summary.warnings.append(Notice(sources[joined.source_id].source.path, conflicts[key]))
        return joined

    def _own_id(self, new: StoredRun, id: str, old: StoredRun | None, source_id: int) -> str:
        """Runs of two files that only start alike share an id. The file with the lower digest keeps it."""
        if old is None or old.source_id == source_id:
            return id
        sources = self._ours.sources([old.source_id, source_id])
        held, arriving = (sources[key].source.digest for key in (old.source_id, source_id))
        if (
            held == arriving
            or (old.portable and new.portable)
            or (old.portable != new.portable and agree(old.run, new.run))
        ):
            return id
        if held < arriving:
            return derived_id(id, arriving)
        self._move(old, derived_id(id, held))
        return id

    def _move(self, old: StoredRun, id: str) -> None:
        self._ours.move_edits(old.run.id, id)
        self._ours.remove_runs([run_number(old.run.id)])
        if not self._by_id([id]):
            self._ours.add_runs([old._replace(run=replace(old.run, id=id))])

    def _rename(self) -> None:
        """The other side's renames apply to our runs too, as ours did to theirs."""
        for page in misnamed(self._ours, self._aliases, names_in(self._ours.alias_records())):
            self._ours.rewrite_runs(page)
            self._summary.updated += len(page)

    def _as_ours(self, run: Run) -> Run:
        if run.commit and (commit := self._project.resolved(run.commit)) != run.commit:
            run = replace(run, commit=commit)
        return unrenamed(run)

    def _by_id(self, ids: Iterable[str]) -> dict[str, StoredRun]:
        return {old.run.id: old for old in self._ours.runs(map(run_number, ids))}


def _kin_in(reader: Reader, stored: StoredSource, home: Reader) -> Kin | None:
    """For a source of the database `home`. Two files that it keeps apart stay apart."""

    def is_apart(kin: Kin) -> bool:
        other = kin.stored
        if other.source.place.get("copy") != stored.source.place.get("copy"):
            return True
        if kin.relation == "same":
            return False
        twins = home.sources_with(other.source.digest)
        return any(twin.source.place == other.source.place for twin in twins) or is_another_file(
            reader, other, stored.source.path, given_to(home, stored.id)
        )

    chunks = _TheirChunks(home, stored.source.digest) if stored.kept else None
    # One path on two machines is no sign of one file.
    return find_kin(reader, replace(stored.source, location=""), chunks, is_apart)


def _was_of_a_file(edits: Sequence[Edit]) -> bool:
    """Whether they remove a run whose id came from its source's bytes."""
    return any(edit.field == "removed" and edit.value != EXPORTED for edit in edits)


def _rank(stored: StoredSource) -> tuple[object, ...]:
    """Of two copies of a file the lower leads: the longer, then the better placed, then the one that is kept."""
    source = stored.source
    return -source.size, -len(source.place), not stored.kept, source.path, source.location


def _pages(reader: Reader, numbers: Sequence[int]) -> Iterator[list[StoredRun]]:
    return (reader.runs(numbers[start : start + _PAGE]) for start in range(0, len(numbers), _PAGE))
