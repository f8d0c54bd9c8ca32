"""`reingest`: parses the kept sources again, with today's formats and settings. Flags and edits hold."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from perfdb.errors import ReadError
from perfdb.ingest.context.from_folder import FolderContexts, without_compression
from perfdb.ingest.context.precedence import Flags
from perfdb.ingest.document import Document
from perfdb.ingest.files.find import Found, unreadable
from perfdb.ingest.files.side_files import SideFiles, forget_listings
from perfdb.ingest.identity import decompressed
from perfdb.ingest.pipeline.read_file import Passed, Reading, Task, read_document
from perfdb.project import Project
from perfdb.queries.export import chosen_runs
from perfdb.queries.series.selection import Selection
from perfdb.records import Notice
from perfdb.stored import StoredSource
from perfdb.writes.edit import require_filter
from perfdb.writes.ingest.pipeline import Progress
from perfdb.writes.ingest.summary import IngestSummary
from perfdb.writes.setups.apply import tell_setups_apart
from perfdb.writes.upsert import Admission


def reingest(project: Project, where: str | None, *, dry_run: bool, progress: Progress | None) -> IngestSummary:
    """Every source, or those of the runs that a filter picks. A source that no longer parses keeps its runs."""
    forget_listings()
    summary, surveyor = IngestSummary(dry_run=dry_run), FolderContexts(project.repository, project.settings)
    sources = list(_chosen(project, where))
    summary.files = len(sources)
    for done, stored in enumerate(sources):
        if progress:
            progress(done, len(sources), stored.source.path)
        if not stored.kept:
            summary.no_result.append(Notice(stored.source.path, "the database keeps no copy of it."))
            continue
        with tempfile.TemporaryDirectory(prefix="perfdb-") as scratch:
            outcome = _read_again(project, surveyor, stored, Path(scratch))
            if isinstance(outcome, Passed):
                summary.unreadable.append(replace(outcome.notice, message=f"{outcome.notice.message} Kept its runs."))
                continue
            with project.store.trial() if dry_run else project.store.writing() as writer:
                # Another process may have stored a longer copy meanwhile.
                if writer.sources([stored.id])[stored.id].source.digest == stored.source.digest:
                    Admission(writer, summary, project.resolved, Flags()).store(outcome, stored, afresh=True)
    if not dry_run:
        summary.setups = tell_setups_apart(project)
    return summary


def _chosen(project: Project, where: str | None) -> Iterator[StoredSource]:
    with project.store.reading() as reader:
        ids = None
        if where is not None:
            require_filter(where)
            ids = {run.source_id for page in chosen_runs(reader, Selection(project, reader, where)) for run in page}
        return iter(reader.sources(ids).values())


def _read_again(project: Project, surveyor: FolderContexts, stored: StoredSource, scratch: Path) -> Reading | Passed:
    source = stored.source
    found = Found(Path(source.location), source.path, source.location, "", source.size, source.modified or 0)
    with (scratch / "source").open("w+b") as stream:
        with project.store.reading() as reader:
            stream.writelines(decompressed(reader.chunks(source.digest)))
            kept = reader.side_files(stored.id)
        side_files = SideFiles(found.file.parent if source.location else None, kept)
        task = Task(found, surveyor.survey(found), Flags(), scratch, kept)
        try:
            outcome = read_document(Document(stream, source.size, without_compression(source.path), side_files), task)
        except ReadError as error:
            return Passed(unreadable(source.path, error), source.location, unreadable=True)
    return (
        replace(outcome, source=replace(outcome.source, place=source.place))
        if isinstance(outcome, Reading)
        else outcome
    )
