"""Warnings about what ingest left unapplied, because a file's bytes were known in whole or in part."""

from collections.abc import Collection

from perfdb.git import short_name
from perfdb.ingest.context.precedence import Value, context_keys, origin_of, value_of
from perfdb.records import Commit, Notice, Origin, Run
from perfdb.settings.context import ENV
from perfdb.writes.ingest.known_files import is_same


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


def of_kept_copy(path: str) -> Notice:
    """It gives no filter to paste, since one on the path would also pick the runs of its earlier contents."""
    stays = "the database already has a copy of it, which --no-source does not take away"
    return Notice(path, f"{stays}. To drop it, `perfdb rm` its runs, then ingest it with --again --no-source.")


def _differences(read: Run, kept: Run, origins: Collection[Origin]) -> list[str]:
    return [
        key
        for key in context_keys(read)
        if origin_of(read, key) in origins
        and not key.startswith(ENV)
        and not is_same(key, _name(value_of(read, key)), _name(value_of(kept, key)))
    ]


def _name(value: Value) -> str:
    return value.name if isinstance(value, Commit) else str(value)


def _listed(run: Run, keys: Collection[str]) -> str:
    values = ((key, value_of(run, key)) for key in keys)
    return ", ".join(f"{key} {short_name(value) if isinstance(value, Commit) else value}" for key, value in values)
