"""Stores one file's reading: adds what is new, completes what was unfinished, and leaves the rest as it is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath

from perfdb.git import short_name
from perfdb.hardware import is_class
from perfdb.ingest.context import ContextFiller, Flags
from perfdb.ingest.identity import derived_id
from perfdb.ingest.reading import Reading
from perfdb.ingest.surroundings import Surroundings
from perfdb.intake import succession
from perfdb.intake.editing import Resolver, by_run, edited, renamed
from perfdb.intake.kinship import Kin, find_kin, next_copy
from perfdb.intake.summary import IngestSummary
from perfdb.records import Alias, Notice, Run, Source
from perfdb.store.writer import Writer
from perfdb.stored import StoredRun, StoredSource, run_number

_PAGE = 2000


@dataclass
class Admission:
    """Valid for one transaction."""

    writer: Writer
    summary: IngestSummary
    resolve: Resolver
    flags: Flags
    keep_bytes: bool = True

    def admit(
        self, reading: Reading, surroundings: Surroundings | None = None, *, again: bool = False, afresh: bool = False
    ) -> None:
        """`again` makes known bytes another run. `afresh` reads known bytes in place of what they gave before."""
        source = reading.source
        if reading.plans and not reading.batches and source.location:
            self._admit_plans(reading)
            return
        if again:
            source = replace(source, place={**source.place, **next_copy(self.writer, source.digest)})
        kin = None if again else find_kin(self.writer, source, reading.chunks)
        if kin is None or _is_part_of_joined_output(kin, reading):
            self.store(replace(reading, source=source))
            return
        place = {**source.place, **kin.stored.source.place}
        if kin.relation == "grown" or (kin.relation == "same" and (afresh or place != kin.stored.source.place)):
            self.store(replace(reading, source=replace(source, place=place)), kin.stored, afresh=afresh)
        else:
            self.fill_blanks(kin.stored, source.path, surroundings if kin.relation == "shorter" else None)

    def _admit_plans(self, reading: Reading) -> None:
        """A harness file is edited, not appended to: its text replaces whatever its path planned before."""
        source = reading.source
        here = [stored for stored in self.writer.sources_at(source.location) if not self.writer.has_runs(stored.id)]
        if not here and self.writer.sources_with(source.digest):
            self.summary.known_files += 1
        else:
            self.store(reading, here[0] if here else None)

    def fill_blanks(self, stored: StoredSource, path: str, surroundings: Surroundings | None = None) -> None:
        """Known bytes add nothing, and a flag only fills their blanks."""
        self.summary.known_files += 1
        if not self.flags.values() and not surroundings:
            return
        filler = ContextFiller(self.flags, surroundings)
        elsewhere = set()
        for page in self._pages([header.run_number for header in self.writer.headers_from([stored.id])]):
            filled = filler.fill([old.run for old in page], blanks_only=True)
            changed = [old._replace(run=run) for old, run in zip(page, filled, strict=True) if run is not old.run]
            self.writer.rewrite_runs([old._replace(run=renamed(old.run, self._aliases)) for old in changed])
            self.summary.updated += len(changed)
            elsewhere |= {short_name(run.commit) for run in filled} - {short_name(self.flags.commit)}
        self.summary.warnings += [Notice(path, message) for message in filler.conflicts.values()]
        if self.flags.commit and elsewhere and path != stored.source.path and not filler.conflicts:
            known = f"it repeats {stored.source.path}, which is stored at {min(elsewhere)}"
            self.summary.warnings.append(Notice(path, f"{known}. If it is a run of its own, add --again."))

    def store(self, reading: Reading, replacing: StoredSource | None = None, *, afresh: bool = False) -> None:
        source = reading.source
        keep = self.keep_bytes and (replacing is None or replacing.kept)
        source_id = self.writer.put_source(source, reading.chunks if keep else None, replacing and replacing.id)
        predecessors = self._set_aside(reading, source_id) if replacing else None
        for batch in reading.batches:
            runs = [self._placed(run, source.place) for run in batch] if source.place else list(batch)
            self._store_runs(runs, source, source_id, predecessors, afresh)
        if predecessors:
            self.summary.dropped += predecessors.unclaimed()
        if reading.plans or replacing:
            self.writer.put_plans(source_id, reading.plans)
        self.summary.plans += len(reading.plans)
        self.summary.formats[source.format] += 1
        self.summary.warnings += source.warnings

    def _set_aside(self, reading: Reading, source_id: int) -> succession.Predecessors:
        """Take out the source's runs that the new reading has under no id."""
        stale = {header.run_number for header in self.writer.headers_from([source_id])}
        new_starts = set()
        for batch in reading.batches:
            for run in batch:
                number = run_number(self._placed(run, reading.source.place).id)
                if number in stale:
                    stale.remove(number)
                else:
                    new_starts.add(succession.start_of(run))
        runs = [old.run for page in self._pages(list(stale)) for old in page]
        self.writer.remove_runs(stale)
        return succession.Predecessors(runs, new_starts)

    def _store_runs(
        self,
        runs: list[Run],
        source: Source,
        source_id: int,
        predecessors: succession.Predecessors | None,
        afresh: bool,
    ) -> None:
        numbers = [run_number(run.id) for run in runs]
        if not predecessors and len(set(numbers)) == len(numbers) and not self.writer.knows_any(numbers):
            runs = list(map(self._finished, runs))
            self.summary.count_new(runs, source.path)
            self.writer.add_runs([StoredRun(run, source_id, run.key is not None) for run in runs])
            return
        stored = self._by_id(runs)
        if clashes := {run.id for run in runs if run.id in stored and self._is_another(run, stored[run.id], source)}:
            runs = [replace(run, id=derived_id(run.id, source.digest)) if run.id in clashes else run for run in runs]
            stored = self._by_id(runs)
        edits = by_run(self.writer.edits(run_number(run.id) for run in runs))
        writes: dict[str, StoredRun] = {}
        for run in runs:
            old = writes.get(run.id) or stored.get(run.id)
            rereads = old and old.source_id == source_id and predecessors and run.id not in writes
            if old and not rereads and succession.fullness(run) <= succession.fullness(old.run):
                continue
            before = old.run if old else None
            if predecessors and not old:
                before, run = predecessors.of(run), predecessors.with_sibling_commit(run)
            if before and before.id != run.id:
                edits[run.id] = [replace(edit, run=run.id) for edit in self.writer.edits([run_number(before.id)])]
                self.writer.add_edits(edits[run.id])
            final = self._finished(succession.inherit(before, run, afresh=afresh) if before else run)
            kept = edited(final, edits[run.id], self.resolve) if run.id in edits else final
            if kept is None or (old and succession.same_content(kept, old.run)):
                continue
            if not before or (old and self.summary.take_back(old.run)):
                self.summary.count_new([kept], source.path)
            else:
                self.summary.updated += 1
            writes[run.id] = StoredRun(kept, source_id, run.key is not None)
        self.writer.remove_runs([run_number(id) for id in writes.keys() & stored.keys()])
        self.writer.add_runs(list(writes.values()))

    def _is_another(self, run: Run, old: StoredRun, source: Source) -> bool:
        """Whether a run only shares its id with a stored one, as when two tables start with the same row."""
        if run.key == run.id or (old.portable and not run.key):
            return not succession.same_values(run, old.run)
        return not run.key and self.writer.sources([old.source_id])[old.source_id].source.digest != source.digest

    def _placed(self, run: Run, place: Mapping[str, str]) -> Run:
        """Equal bytes under another commit or device get other ids, unless the file states those itself."""
        if not place:
            return run
        stated = {
            "commit": run.commit is not None and "commit" not in run.origins,
            "hardware": run.hardware is not None and "hardware" not in run.origins and not is_class(run.hardware),
        }
        exported = run.key == run.id
        salt = [item for item in sorted(place.items()) if item[0] == "copy" or not (exported or stated.get(item[0]))]
        return run.but(id=derived_id(run.id, *salt)) if salt else run

    def _finished(self, run: Run) -> Run:
        if run.commit and (commit := self.resolve(run.commit)) is not run.commit:
            run = run.but(commit=commit)
        return renamed(run, self._aliases) if self._aliases else run

    def _by_id(self, runs: Sequence[Run]) -> dict[str, StoredRun]:
        return {old.run.id: old for old in self.writer.runs(run_number(run.id) for run in runs)}

    def _pages(self, numbers: Sequence[int]) -> Iterator[list[StoredRun]]:
        return (self.writer.runs(numbers[start : start + _PAGE]) for start in range(0, len(numbers), _PAGE))

    @cached_property
    def _aliases(self) -> list[Alias]:
        return self.writer.aliases()


def _is_part_of_joined_output(kin: Kin, reading: Reading) -> bool:
    """A harness's joined output starts with the file of its first run, one folder down. Their runs' keys decide."""
    paths = [PurePosixPath(source.location) for source in (kin.stored.source, reading.source)]
    short, long = paths if kin.relation == "grown" else reversed(paths)
    nested = kin.relation != "same" and short.name != long.name and short.parent.parent == long.parent != short.parent
    return nested and all(run.key for batch in reading.batches for run in batch)
