"""Compares two logs or folders by way of a scratch database, in which each side stands as a commit."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from perfdb.errors import UsageError
from perfdb.ingest.context.precedence import Flags
from perfdb.project import Project
from perfdb.queries.compare.answer import Comparison
from perfdb.queries.compare.compare import Question, compare
from perfdb.records import Commit
from perfdb.safety.text import plain
from perfdb.writes.ingest.pipeline import IngestOptions, ingest

_SIDES = ("(base)", "(head)")
_MOST_NOTICES = 5


@contextmanager
def side_by_side(
    real: Project, base: str | os.PathLike[str], head: str | os.PathLike[str], question: Question
) -> Iterator[tuple[Project, Comparison]]:
    """The scratch project lasts while the block does."""
    paths, notes = (os.fspath(base), os.fspath(head)), []
    unreadable: list[str] = []
    with real.scratch() as project:
        for side, path in zip(_SIDES, paths, strict=True):
            options = IngestOptions(Flags(commit=Commit(side), force=True), keep_source=False, side=side)
            summary = ingest(project, [path], options, None)
            if not summary.added:
                reasons = "".join(f"\n{notice}" for notice in [*summary.unreadable, *summary.no_result][:_MOST_NOTICES])
                reasons += " To compare two profiles, use perfdb why." * bool(summary.profiles)
                raise UsageError(f"{plain(path)} holds no result to compare.{reasons}")
            unreadable += map(str, summary.unreadable)
            notices = [str(notice) for notice in (*summary.unreadable, *summary.warnings)]
            notes += notices[:_MOST_NOTICES]
            if len(notices) > _MOST_NOTICES:
                notes.append(f"{plain(path)} has {len(notices) - _MOST_NOTICES:,} more warnings.")
        found = compare(project, replace(question, commit="..".join(_SIDES), names=(plain(paths[0]), plain(paths[1]))))
        for path, side in zip(paths, ("base", "head"), strict=True):
            if path != "-" and any(len(runs.run_ids) > 1 for row in found.rows if (runs := getattr(row, side))):
                notes += _mixture_notes(real, path)
        yield project, replace(found, notes=[*notes, *found.notes], unreadable=unreadable)


def _mixture_notes(real: Project, path: str) -> list[str]:
    """What look like repeats may be a history. The side's name hid their own commits, so the path is read again."""
    with real.scratch() as project:
        commits = len(ingest(project, [path], IngestOptions(dry_run=True, keep_source=False), None).commits)
    advice = "To keep them apart, ingest it and use --commit A..B"
    return [f"{plain(path)} holds runs of {commits:,} commits, all taken as repeats. {advice}"] * (commits > 1)
