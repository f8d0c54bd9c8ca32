"""Ingest: find files, pass over the known ones, read the rest on all cores, and store them from one."""

import os
import posixpath
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from perfdb.errors import PerfdbError, ReadError, UsageError
from perfdb.ingest import archives
from perfdb.ingest.context import Flags
from perfdb.ingest.finding import Found, find_files
from perfdb.ingest.identity import digest_of
from perfdb.ingest.reading import Passed, Reading, Task, read_file
from perfdb.ingest.registry import format_named, formats_with, known_formats
from perfdb.ingest.side_files import FORCED_FORMAT, GIVEN, SPEC, forget_listings, have_appeared
from perfdb.ingest.surroundings import Surveyor
from perfdb.intake.admission import Admission
from perfdb.intake.summary import IngestSummary
from perfdb.project import Project
from perfdb.records import Notice, Source
from perfdb.store.store import Store
from perfdb.stored import StoredSource

Progress = Callable[[int, int, str], None]
"""Called with the work done, the work in all, and what is being worked on."""

_TRUST_SIZE_AND_TIME = 2**22
"""A smaller file is hashed each time, since a copy can keep both its size and its time."""
_WORTH_PROCESSES = 2**22
_MOST_PROCESSES = 8
_SECONDS_A_TRANSACTION = 0.5


@dataclass(frozen=True, slots=True)
class IngestOptions:
    flags: Flags = field(default_factory=Flags)
    format: str | None = None
    spec: Path | None = None
    again: bool = False
    dry_run: bool = False
    keep_source: bool = True
    side: str | None = None
    """For comparing two paths: keeps each side's runs apart, and their own names out of the context."""


def ingest(project: Project, paths: Sequence[str], options: IngestOptions, progress: Progress | None) -> IngestSummary:
    with tempfile.TemporaryDirectory(prefix="perfdb-") as scratch:
        return ingest_found(project, find_files(paths, project.folder, Path(scratch)), Path(scratch), options, progress)


def ingest_found(
    project: Project, files: Iterable[Found | Notice], scratch: Path, options: IngestOptions, progress: Progress | None
) -> IngestSummary:
    forget_listings()
    summary = IngestSummary(dry_run=options.dry_run)
    surveyor = Surveyor(project.repository, project.settings, side=options.side)
    given, tasks = _given_side_files(options), []
    own_files = {project.store.name + suffix for suffix in ("", "-wal", "-shm", "-journal")}
    for found in files:
        if isinstance(found, Notice):
            summary.unreadable.append(found)
        elif found.location not in own_files:
            tasks.append(Task(found, surveyor.survey(found), options.flags, scratch, given))
    for rule_files in {task.surroundings.rule_files for task in tasks}:
        formats = formats_with(rule_files) if rule_files or options.format else ()
        if options.format:
            format_named(options.format, formats)
    summary.files = len(tasks) + len(summary.unreadable)
    if options.dry_run and not project.store.exists():
        with closing(Store(f"{scratch}/dry-run.db")) as store:
            _Ingest(project, store, options, summary, progress).run(tasks)
    else:
        _Ingest(project, project.store, options, summary, progress).run(tasks)
    return summary


class Undo(Exception):
    """Ends the transaction of a dry run."""


@dataclass
class _Ingest:
    project: Project
    store: Store
    options: IngestOptions
    summary: IngestSummary
    progress: Progress | None
    _side_paths: set[str] = field(default_factory=set)

    def run(self, tasks: Sequence[Task]) -> None:
        known, fresh = self._sorted_out(tasks)
        if not self.options.flags.values():
            self.summary.known_files += len(known)
            known = []
        with suppress(Undo):
            for group in self._groups(fresh):
                with self.store.writing() as writer:
                    resolve, flags = self.project.resolved, self.options.flags
                    admission = Admission(writer, self.summary, resolve, flags, self.options.keep_source)
                    while known:
                        admission.fill_blanks(*known.pop())
                    for task, afresh, outcome in group:
                        self._admit(admission, task, afresh, outcome)
                    if self.options.dry_run:
                        raise Undo
        self.summary.no_result = [notice for notice in self.summary.no_result if notice.path not in self._side_paths]

    def _note_side_files(self, source: Source) -> None:
        """A file that gave another its context is not reported as holding nothing."""
        found = (name for name, data in source.side_files.items() if data is not None)
        self._side_paths.update(posixpath.normpath(posixpath.join(source.path, "..", name)) for name in found)

    def _admit(self, admission: Admission, task: Task, afresh: bool, outcome: Reading | Passed) -> None:
        if isinstance(outcome, Reading):
            admission.admit(outcome, task.surroundings, again=self.options.again, afresh=afresh)
            self._note_side_files(outcome.source)
            return
        (self.summary.unreadable if outcome.unreadable else self.summary.no_result).append(outcome.notice)
        if outcome.location:
            admission.writer.put_skip(outcome.location, outcome.notice, unreadable=outcome.unreadable)

    def _sorted_out(self, tasks: Sequence[Task]) -> tuple[list[tuple[StoredSource, str]], list[tuple[Task, bool]]]:
        """The files that need no reading; and the others, each with whether it is to be read afresh."""
        afresh = bool(self.options.format or self.options.spec)
        if self.options.again or self.options.side or not self.store.exists():
            return [], [(task, afresh) for task in tasks]
        known, fresh = [], []
        with self.store.reading() as reader:
            for task in tasks:
                earlier = reader.sources_at(task.found.location) if task.found.location else []
                stored = _unchanged(task.found, earlier)
                appeared = bool(stored and have_appeared(task.found.file.parent, stored.source.side_files))
                if stored and not (afresh or appeared or task.surroundings.place.keys() - stored.source.place.keys()):
                    known.append((stored, task.found.path))
                    self._note_side_files(stored.source)
                    continue
                if earlier and any(earlier[0].source.side_files.get(name) is not None for name in GIVEN):
                    kept = {name: data for name, data in reader.side_files(earlier[0].id).items() if name in GIVEN}
                    task = replace(task, side_files=kept | dict(task.side_files))
                fresh.append((task, afresh or appeared))
        return known, fresh

    def _groups(self, fresh: Sequence[tuple[Task, bool]]) -> Iterator[list[tuple[Task, bool, Reading | Passed]]]:
        """Files are stored many to a transaction, and read outside it, so that other writers get their turn."""
        total, done = sum(task.found.size + 1 for task, _ in fresh), 0
        group, started = [], time.monotonic()
        for (task, afresh), outcome in zip(fresh, _read_all([task for task, _ in fresh]), strict=True):
            group.append((task, afresh, outcome))
            done += task.found.size + 1
            if self.progress:
                self.progress(done, total, task.found.path)
            if time.monotonic() - started > _SECONDS_A_TRANSACTION and not self.options.dry_run:
                yield group
                group, started = [], time.monotonic()
        if group or not fresh:
            yield group


def _unchanged(found: Found, earlier: Sequence[StoredSource]) -> StoredSource | None:
    if not earlier:
        return None
    newest = earlier[0].source
    if found.size >= _TRUST_SIZE_AND_TIME and (newest.size, newest.modified) == (found.size, found.modified):
        return earlier[0]
    try:
        with archives.opened(found.file) as (stream, size):
            if all(stored.source.size != size for stored in earlier):
                return None
            stream.seek(0)
            digest = digest_of(iter(lambda: stream.read(2**20), b""), size)
    except (OSError, ReadError):
        return None
    return next((stored for stored in earlier if stored.source.digest == digest), None)


def _read_all(tasks: Sequence[Task]) -> Iterator[Reading | Passed]:
    """In order. Forking is safe only in a process that has one thread."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    processes = min(cores, len(tasks), _MOST_PROCESSES)
    if processes < 2 or threading.active_count() > 1 or sum(task.found.size for task in tasks) < _WORTH_PROCESSES:
        yield from map(read_file, tasks)
        return
    import multiprocessing
    import signal
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    known_formats()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, context, signal.signal, (signal.SIGINT, signal.SIG_DFL))
    ahead: deque[Future[Reading | Passed]] = deque()
    try:
        for task in tasks:
            ahead.append(pool.submit(read_file, task))
            if len(ahead) > 4 * processes:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()
    except BrokenExecutor:
        message = "A process that was reading files was killed, perhaps for lack of memory."
        raise PerfdbError(f"{message} What was stored is whole: run the command again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _given_side_files(options: IngestOptions) -> Mapping[str, bytes | None]:
    given = {FORCED_FORMAT: options.format.encode()} if options.format else {}
    try:
        return given | {SPEC: options.spec.read_bytes()} if options.spec else given
    except OSError as error:
        raise UsageError(f"--spec {options.spec} cannot be read ({error.strerror}).") from None
