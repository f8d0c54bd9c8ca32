"""`ingest --watch`: follows files while jobs write them.

It polls, since a cluster's file system tells one node nothing of what another writes.
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.files.find import STANDARD_INPUT, Found, find_files
from perfdb.project import Project
from perfdb.records import Notice
from perfdb.writes.ingest.pipeline import IngestOptions, ingest_found
from perfdb.writes.ingest.summary import IngestSummary

_REST_FOR_WORK = 4
"""A large log is read whole each time that it grows, so the watch rests this many times as long as it worked."""


def watch(project: Project, paths: Sequence[str], options: IngestOptions, interval: float) -> Iterator[IngestSummary]:
    """One summary for each look at the files, without end. Its `files` counts those that had changed."""
    if STANDARD_INPUT in paths:
        raise UsageError("--watch follows files and folders, not standard input.")
    seen: dict[str, tuple[int, float]] = {}
    told: set[Notice] = set()

    def is_changed(found: Found) -> bool:
        before, seen[found.location] = seen.get(found.location), (found.size, found.modified)
        return before != seen[found.location]

    present = paths
    while True:
        started = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="perfdb-") as scratch:
            files = [one for one in find_files(present, project.folder, Path(scratch), is_changed) if one not in told]
            told.update(one for one in files if isinstance(one, Notice))
            summary = ingest_found(project, files, Path(scratch), options, None) if files else IngestSummary()
        rest = max(interval, _REST_FOR_WORK * (time.monotonic() - started) if present is not paths else 0)
        yield summary
        time.sleep(rest)
        present = [path for path in paths if (project.folder / path).exists()]
