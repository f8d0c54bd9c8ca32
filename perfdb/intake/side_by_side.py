"""Compares two logs or folders by way of a scratch database, in which each side stands as a commit."""

import os
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.context import Flags
from perfdb.intake.pipeline import IngestOptions, ingest
from perfdb.project import Project
from perfdb.queries.compare import compare_commits
from perfdb.queries.comparison import Comparison
from perfdb.records import Commit
from perfdb.store.store import Store
from perfdb.text import plain

_SIDES = ("(base)", "(head)")


def compare_paths(folder: Path, base: str | os.PathLike[str], head: str | os.PathLike[str], where: str) -> Comparison:
    paths, notes = (os.fspath(base), os.fspath(head)), []
    with tempfile.TemporaryDirectory() as scratch, closing(Project(Store(f"{scratch}/perf.db"), folder)) as project:
        for side, path in zip(_SIDES, paths, strict=True):
            options = IngestOptions(Flags(commit=Commit(side), force=True), keep_source=False, side=side)
            summary = ingest(project, [path], options, None)
            if not summary.added:
                reasons = "".join(f"\n{notice}" for notice in [*summary.unreadable, *summary.no_result][:5])
                raise UsageError(f"{plain(path)} holds no result to compare.{reasons}")
            notes += [str(notice) for notice in (*summary.unreadable, *summary.warnings)]
        found = compare_commits(project, "..".join(_SIDES), where)
    return replace(found, base=plain(paths[0]), head=plain(paths[1]), notes=[*notes, *found.notes])
