"""Warnings about what ingest left unapplied, because a file's bytes were known in whole or in part."""

import math
from collections.abc import Collection

from perfdb.git import short_name
from perfdb.ingest.context.precedence import Flags, context_keys, is_same, name_of, origin_of, shown, value_of
from perfdb.records import Commit, Notice, Origin, Run, Source
from perfdb.settings.context import ENV


def of_continued_run(path: str, read: Run, kept: Run) -> list[Notice]:
    """For a run that a grown file continued, and that so kept what a flag now contradicts."""
    keys = [key for key in _differences(read, kept, (Origin.FLAG,)) if origin_of(kept, key) != Origin.FILE]
    if not keys:
        return []
    stays = f"its new lines continue a stored run, which keeps {_listed(kept, keys)} and not {_listed(read, keys)}"
    return [Notice(path, f"{stays}. If they are a run of their own, write each run to a new file.")]


def of_repeated_file(path: str, known_path: str, read: Run, kept: Run) -> list[Notice]:
    """For known bytes whose own path or flags describe other work. Another commit has a warning of its own."""
    keys = [
        key
        for key in _differences(read, kept, set(Origin) - {Origin.FILE, Origin.EDIT})
        if key != "commit" and (value_of(kept, key) is None or origin_of(kept, key) == origin_of(read, key))
    ]
    if not keys:
        return []
    lost = f"it repeats {known_path}, so nothing is stored for {_listed(read, keys)}"
    return [Notice(path, f"{lost}. If it is a run of its own, ingest it with --again.")]


def of_unapplied_commit(
    path: str, modified: float | None, known: Source, flags: Flags, commits: Collection[Commit | None]
) -> list[Notice]:
    """For known bytes whose runs are at other `commits` than --commit names, unless it is just an older log."""
    others = {short_name(commit) for commit in commits if commit} - {short_name(flags.commit)}
    if not flags.commit or not others:
        return []
    if path != known.path:
        what = f"repeats {known.path}"
    elif flags.force:
        stays = f"it stays at {min(others)}, since a flag only fills a known file's blanks"
        return [Notice(path, f"{stays}. Use `perfdb edit`, or --again for another run.")]
    elif (modified or 0) > (known.modified or math.inf):
        # A job that counts something exactly writes the same bytes to the same path at every commit.
        what = "is new, but repeats its earlier content"
    else:
        return []
    stored = f"it {what}, which is stored at {min(others)}"
    return [Notice(path, f"{stored}. If it is a run of its own, ingest it with --again.")]


def of_kept_copy(path: str) -> Notice:
    """For --no-source on a file that is already kept."""
    stays = "the database already has a copy of it, which --no-source does not take away"
    return Notice(path, f"{stays}. To drop it, `perfdb rm` its runs, then ingest it with --again --no-source.")


def _differences(read: Run, kept: Run, origins: Collection[Origin]) -> list[str]:
    return [
        key
        for key in context_keys(read)
        if origin_of(read, key) in origins
        and not key.startswith(ENV)
        and not is_same(key, name_of(value_of(read, key)), name_of(value_of(kept, key)))
    ]


def _listed(run: Run, keys: Collection[str]) -> str:
    return ", ".join(f"{key} {shown(value_of(run, key))}" for key in keys)
