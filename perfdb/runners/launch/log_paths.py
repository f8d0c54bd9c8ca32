"""Where a project's run logs lie, and how each is stored: by the same ingest as any other file."""

import os
import tempfile
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.context.from_folder import FolderContexts
from perfdb.ingest.files.find import Found
from perfdb.ingest.pipeline.registry import format_named, formats_with
from perfdb.project import Project
from perfdb.records import Notice, Run
from perfdb.runners.launch.checkout import root_of
from perfdb.store.engines.location import FOLDER
from perfdb.stored import run_number
from perfdb.writes.ingest.pipeline import IngestOptions, ingest_found


def project_root(project: Project) -> Path:
    """The repository's root; without one, the nearest folder that has `.perfdb`, else the working folder."""
    folder = project.folder.resolve()
    return root_of(folder) or next((home for home in (folder, *folder.parents) if (home / FOLDER).is_dir()), folder)


class RunLogs:
    """A project's folder of run logs."""

    def __init__(self, project: Project, root: Path) -> None:
        self._project = project
        database = Path(project.store.name).parent
        self.folder = (database if database.name == FOLDER else root / FOLDER) / "logs"

    def prepare(self, formats: set[str]) -> None:
        """Find out now, and not after an hour of measuring, whether results can be stored."""
        rule_files = (
            FolderContexts(self._project.repository, self._project.settings).survey(self._found("x")).rule_files
        )
        known = formats_with(rule_files)
        for name in formats:
            format_named(name, known)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder.parent / ".gitignore").write_text("*\n")
        except OSError as error:
            raise UsageError(f"{self.folder} cannot be made ({error.strerror}). Runs write their logs there.") from None
        with self._project.store.writing():
            pass

    def store(self, log: Path) -> tuple[list[Run], list[Notice]]:
        """Ingest a log. Returns its runs, and any warnings about it."""
        facts = log.stat()
        found = self._found(log.name, facts.st_size, facts.st_mtime)
        with tempfile.TemporaryDirectory(prefix="perfdb-") as scratch:
            summary = ingest_found(self._project, [found], Path(scratch), IngestOptions(), None)
        with self._project.store.reading() as reader:
            # By source, since a watching ingest may have stored them first.
            sources = [source.id for source in reader.sources_at(found.location)]
            numbers = {header.run_number for header in reader.headers_from(sources)}
            stored = reader.runs(numbers | set(map(run_number, summary.run_ids)))
        return [one.run for one in stored], [*summary.unreadable, *summary.no_result, *summary.warnings]

    def shown(self, log: Path) -> str:
        """The log's path as the user would type it."""
        return os.path.relpath(log, self._project.folder)

    def _found(self, name: str, size: int = 0, modified: float = 0) -> Found:
        """Its path starts at `.perfdb`, so that no folder above can be taken for a device or a param."""
        file = self.folder / name
        return Found(file, f"{FOLDER}/logs/{name}", str(file), "", size, modified)
