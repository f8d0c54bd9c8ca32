"""Stores one file's reading: adds what is new, completes what was unfinished, and leaves the rest as it is."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from perfdb.git import short_name
from perfdb.ingest.context.from_folder import Surroundings
from perfdb.ingest.context.precedence import ContextFiller, Flags
from perfdb.ingest.identity import derived_id
from perfdb.ingest.pipeline.read_file import Reading
from perfdb.ingest.text.failures import CUT_OFF
from perfdb.records import Alias, Edit, Notice, Run, Source
from perfdb.store.reads.reader import Reader
from perfdb.store.writer import Writer
from perfdb.stored import StoredRun, StoredSource, run_number, run_numbers
from perfdb.terms.hardware import is_class
from perfdb.writes import successors
from perfdb.writes.apply_edits import EXPORTED, Resolver, by_run, renamed, settled, standing, unrenamed
from perfdb.writes.ingest import warnings
from perfdb.writes.ingest.known_files import Kin, find_kin, is_another_file, next_copy, was_given_otherwise
from perfdb.writes.ingest.summary import IngestSummary
from perfdb.writes.reconcile import filled_from

_PAGE = 2000


class _Arrival(NamedTuple):
    """The file whose runs are being stored."""

    source: Source
    source_id: int
    predecessors: successors.Predecessors | None
    surroundings: Surroundings | None
    afresh: bool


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
            source = replace(source, place={**source.place, **next_copy(self.writer, source, reading.chunks)})
        kin = None if again else find_kin(self.writer, source, reading.chunks, partial(self._is_apart, reading))
        if kin is None or _is_part_of_joined_output(kin, reading):
            self.store(replace(reading, source=source), surroundings=surroundings)
            return
        place = {**source.place, **kin.stored.source.place}
        if kin.relation == "grown" or (kin.relation == "same" and (afresh or place != kin.stored.source.place)):
            self.store(replace(reading, source=replace(source, place=place)), kin.stored, surroundings, afresh=afresh)
        else:
            self.fill_blanks(
                kin.stored, source.path, source.modified, surroundings if kin.relation == "shorter" else None
            )
            self.summary.removed_files += were_removed(self.writer, kin.stored)
            if kin.relation == "same" and source.location != kin.stored.source.location:
                self._caution_of_repeat(reading, kin.stored)

    def _is_apart(self, reading: Reading, kin: Kin) -> bool:
        source, other = reading.source, kin.stored
        flagged = {"commit": self.flags.commit and self.flags.commit.name, "hardware": self.flags.hardware}
        given = {key: [name] for key, name in flagged.items() if name}
        if kin.relation == "same" or source.location == other.source.location != "":
            return False
        if is_another_file(self.writer, other, source.path, given):
            return True
        if not (Path(other.source.location).is_file() and was_given_otherwise(self.writer, other, given)):
            return False
        # Both files are there, for different commits or devices. A job that died early printed what any job does.
        if kin.relation == "grown":
            return any(run.failure for run in self.writer.headers_from([other.id]))
        return any(run.failure for batch in reading.batches for run in batch)

    def _caution_of_repeat(self, reading: Reading, stored: StoredSource) -> None:
        first = next((run for batch in reading.batches for run in batch), None)
        if first is None:
            return
        for old in self._by_id([self._placed(first, stored.source.place)]).values():
            self.summary.warnings += warnings.of_repeated_file(
                reading.source.path, stored.source.path, first, unrenamed(old.run)
            )

    def _admit_plans(self, reading: Reading) -> None:
        """A harness file is edited, not appended to: its text replaces whatever its path planned before."""
        source = reading.source
        here = [stored for stored in self.writer.sources_at(source.location) if not self.writer.has_runs(stored.id)]
        if not here and self.writer.sources_with(source.digest):
            self.summary.known_files += 1
        else:
            self.store(reading, here[0] if here else None)

    def fill_blanks(
        self, stored: StoredSource, path: str, modified: float | None, surroundings: Surroundings | None = None
    ) -> None:
        """Known bytes add nothing, and a flag only fills their blanks."""
        self.summary.known_files += 1
        if not self.flags.values() and not surroundings:
            return
        filler = ContextFiller(self.flags.for_file(modified), surroundings)
        elsewhere = set()
        for page in self._pages([header.run_number for header in self.writer.headers_from([stored.id])]):
            filled = filler.fill([old.run for old in page], blanks_only=True)
            changed = [old._replace(run=run) for old, run in zip(page, filled, strict=True) if run is not old.run]
            if self._aliases:
                edits = by_run(self.writer.edits(run_number(old.run.id) for old in changed))
                changed = [old._replace(run=renamed(old.run, self._aliases, edits[old.run.id])) for old in changed]
            self.writer.rewrite_runs(changed)
            self.summary.updated += len(changed)
            elsewhere |= {short_name(run.commit) for run in filled} - {short_name(self.flags.commit)}
        self.summary.warnings += [Notice(path, message) for message in filler.conflicts.values()]
        if self.flags.commit and self.flags.force and elsewhere - {""} and path == stored.source.path:
            stays = f"it stays at {min(elsewhere - {''})}, since a flag only fills a known file's blanks"
            self.summary.warnings.append(Notice(path, f"{stays}. Use `perfdb edit`, or --again for another run."))
        # A job that counts something exactly writes the same bytes to the same path at every commit.
        rewritten = not self.flags.force and (modified or 0) > (stored.source.modified or math.inf)
        if self.flags.commit and elsewhere and (path != stored.source.path or rewritten) and not filler.conflicts:
            what = (
                "is new, but repeats its earlier content"
                if path == stored.source.path
                else f"repeats {stored.source.path}"
            )
            known = f"it {what}, which is stored at {min(elsewhere)}"
            self.summary.warnings.append(Notice(path, f"{known}. If it is a run of its own, ingest it with --again."))

    def store(
        self,
        reading: Reading,
        replacing: StoredSource | None = None,
        surroundings: Surroundings | None = None,
        *,
        afresh: bool = False,
    ) -> None:
        source = reading.source
        # A file that was stored with no copy stays so, unless the copy only went with its last run.
        keep = self.keep_bytes and (replacing is None or replacing.kept or not self.writer.has_runs(replacing.id))
        source_id = self.writer.put_source(source, reading.chunks if keep else None, replacing and replacing.id)
        predecessors = self._set_aside(reading, replacing) if replacing else None
        for batch in reading.batches:
            runs = [self._placed(run, source.place) for run in batch] if source.place else list(batch)
            runs = predecessors.renumbered(runs) if predecessors else runs
            self._store_runs(runs, _Arrival(source, source_id, predecessors, surroundings, afresh))
        if predecessors:
            self.summary.dropped += predecessors.unclaimed()
        if reading.plans or replacing:
            self.writer.put_plans(source_id, reading.plans)
        if replacing and not replacing.kept:
            self.writer.forget_bytes_if_unused(source_id)
        self.summary.plans += len(reading.plans)
        self.summary.formats[source.format] += 1
        if source.warnings:  # Those of a file that was still being read are known only now.
            self.writer.put_warnings(source_id, source.warnings)
        self.summary.warnings += source.warnings

    def _set_aside(self, reading: Reading, replacing: StoredSource) -> successors.Predecessors:
        """Take out the source's runs that the new reading has under no id."""
        held = {header.run_number for header in self.writer.headers_from([replacing.id])}
        stale, new_starts, former_ids, own_ids = set(held), set(), {}, {}
        for batch in reading.batches:
            for run, former, shared in self._formerly(batch, replacing.source, held):
                id = self._placed(run, reading.source.place).id
                if shared == id:
                    id = own_ids[shared] = derived_id(shared, reading.source.digest)
                if former == id and run_number(id) in stale:
                    stale.remove(run_number(id))
                elif former != id:
                    former_ids[id] = former
                if run_number(former) not in held:
                    new_starts.add(successors.start_of(run))
        runs = [old.run for page in self._pages(sorted(stale)) for old in page]
        self.writer.remove_runs(stale)
        self._carry_removals(former_ids)
        return successors.Predecessors(runs, new_starts, former_ids, own_ids)

    def _formerly(self, runs: Sequence[Run], was: Source, held: set[int]) -> Iterator[tuple[Run, str, str | None]]:
        """Each run with its id under the earlier reading; and the id that it left to another file's run, if it did."""
        usual = [self._placed(run, was.place).id for run in runs]
        own = [derived_id(id, was.digest) for id in usual]
        edited_ids = {edit.run for edit in self.writer.edits(map(run_number, own))}
        for run, usual_id, own_id in zip(runs, usual, own, strict=True):
            has_own = own_id in edited_ids or run_number(own_id) in held
            yield (run, own_id, usual_id) if has_own else (run, usual_id, None)

    def _carry_removals(self, former_ids: Mapping[str, str]) -> None:
        """A removed run has no predecessor to bring its edits along."""
        new_ids = {former: id for id, former in former_ids.items()}
        edits = self.writer.edits(map(run_number, new_ids))
        self.writer.add_edits([replace(edit, run=new_ids[edit.run]) for edit in edits if edit.field == "removed"])

    def _store_runs(self, runs: list[Run], arrival: _Arrival) -> None:
        source, source_id, predecessors, _, afresh = arrival
        numbers = set(run_numbers(runs))
        if not predecessors and len(numbers) == len(runs) and not self.writer.knows_any(numbers):
            runs = [renamed(run, self._aliases) for run in runs] if self._aliases else runs
            self.summary.count_new(runs, source.path)
            rows = [(run, source_id, run.key is not None) for run in runs]
            self.writer.add_runs(rows, self.resolve)
            return
        runs = successors.told_apart(runs)
        stored = self._by_id(runs)
        others = {id: old for id, old in stored.items() if not (predecessors and old.source_id == source_id)}
        clashes = {run.id for run in runs if run.id in others and self._is_another(run, others[run.id], source)}
        if clashes := clashes | (set() if predecessors else self._removed_from_another_file(runs, source)):
            runs = [replace(run, id=derived_id(run.id, source.digest)) if run.id in clashes else run for run in runs]
            stored = self._by_id(runs)
        edits = by_run(self.writer.edits(run_number(run.id) for run in runs))
        writes: dict[str, StoredRun] = {}
        for run in runs:
            old = writes.get(run.id) or stored.get(run.id)
            rereads = old and old.source_id == source_id and predecessors and run.id not in writes
            if old and run.key == run.id and not rereads and not old.run.failure == CUT_OFF != run.failure:
                if joined := self._joined(old, run, edits[run.id], arrival):
                    writes[run.id] = joined
                continue
            if old and not rereads and successors.fullness(run) <= successors.fullness(old.run):
                continue
            if old and run.key == run.id and successors.agree(run, old.run):
                run = successors.in_order_of(old.run, run)  # Other exports may have added to it.
            if not old and any(edit.field == "removed" for edit in edits.get(run.id, ())):
                continue
            before, as_read = old.run if old else None, run
            if predecessors and not old:
                before, run = predecessors.of(run), predecessors.with_sibling_commit(run)
            if before and before.id != run.id:
                carried = standing(self.writer.edits([run_number(before.id)]))
                edits[run.id] = [replace(edit, run=run.id) for edit in carried]
                self.writer.add_edits(edits[run.id])
            final = self._resolved(successors.inherit(unrenamed(before), run, afresh=afresh) if before else run)
            kept = settled(final, standing(edits[run.id]), self._aliases, self.resolve)
            if kept is None or (old and successors.same_content(kept, old.run)):
                continue
            if not before or (old and self.summary.take_back(old.run)):
                self.summary.count_new([kept], source.path)
            elif not successors.same_content(kept, before.but(id=kept.id)):
                self.summary.updated += 1
                if predecessors and not afresh:
                    self._warn(warnings.of_continued_run(source.path, as_read, final))
            writes[run.id] = StoredRun(kept, source_id, run.key is not None)
        self.writer.remove_runs([run_number(id) for id in writes.keys() & stored.keys()])
        self.writer.add_runs(list(writes.values()))

    def _joined(self, old: StoredRun, export: Run, edits: Sequence[Edit], arrival: _Arrival) -> StoredRun | None:
        """A stored run with what an export of it adds; None if that is nothing."""
        run = unrenamed(old.run)
        if arrival.surroundings:
            run = filled_from(export, run, arrival.surroundings.values)
        fuller = successors.with_results_of(run, export)
        kept = settled(self._resolved(fuller), edits, self._aliases, self.resolve)
        if kept is None or successors.same_content(kept, old.run):
            return None
        if self.summary.take_back(old.run):
            self.summary.count_new([kept.but(key=export.key)], arrival.source.path)
        else:
            self.summary.updated += 1
        if fuller is run:
            return old._replace(run=kept)
        # It moves to the export, since its old source would not give the new results when it is read again.
        moved = kept.but(line=export.line, exported_from=export.exported_from)
        return StoredRun(moved, arrival.source_id, True)

    def _warn(self, notices: Sequence[Notice]) -> None:
        self.summary.warnings += [notice for notice in notices if notice not in self.summary.warnings[-8:]]

    def _is_another(self, run: Run, old: StoredRun, source: Source) -> bool:
        """Whether a run only shares its id with a stored one, as when two tables start with the same row."""
        if run.key == run.id or (old.portable and not run.key):
            return not successors.agree(run, old.run)
        return not run.key and self.writer.sources([old.source_id])[old.source_id].source.digest != source.digest

    def _removed_from_another_file(self, runs: Sequence[Run], source: Source) -> set[str]:
        """For a file that is new: a removal under one of its ids was of a run in a file that only starts alike."""
        if len(self.writer.sources_with(source.digest)) > 1:
            return set()
        edits = self.writer.edits(run_number(run.id) for run in runs if not run.key)
        return {edit.run for edit in edits if edit.field == "removed" and edit.value != EXPORTED}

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

    def _resolved(self, run: Run) -> Run:
        if run.commit and (commit := self.resolve(run.commit)) is not run.commit:
            return run.but(commit=commit)
        return run

    def _by_id(self, runs: Sequence[Run]) -> dict[str, StoredRun]:
        return {old.run.id: old for old in self.writer.runs(run_number(run.id) for run in runs)}

    def _pages(self, numbers: Sequence[int]) -> Iterator[list[StoredRun]]:
        return (self.writer.runs(numbers[start : start + _PAGE]) for start in range(0, len(numbers), _PAGE))

    @cached_property
    def _aliases(self) -> list[Alias]:
        return self.writer.aliases()


def were_removed(reader: Reader, stored: StoredSource) -> bool:
    """Whether a known file's runs were deleted, as far as can be told without reading it."""
    return not stored.kept and not reader.has_runs(stored.id) and not reader.plans(stored.id) and reader.has_removals()


def _is_part_of_joined_output(kin: Kin, reading: Reading) -> bool:
    """A harness's joined output starts with the file of its first run, one folder down. Their runs' keys decide."""
    paths = [PurePosixPath(source.location) for source in (kin.stored.source, reading.source)]
    short, long = paths if kin.relation == "grown" else reversed(paths)
    nested = kin.relation != "same" and short.name != long.name and short.parent.parent == long.parent != short.parent
    return nested and all(run.key for batch in reading.batches for run in batch)
