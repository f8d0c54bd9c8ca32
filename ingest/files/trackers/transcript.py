"""Which files are a tracker's store, and the transcript of one."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import IO

from perfdb.errors import MissingExtraError, ReadError
from perfdb.ingest.files.trackers import mlflow_store, tensorboard_events

Entries = Iterable[Mapping[str, object]]


def entries_of(file: Path, stream: IO[bytes]) -> Entries | None:
    """The lines of the file's transcript; None if no tracker wrote it."""
    stream.seek(0)
    head = stream.read(1024)
    if tensorboard_events.is_event_file(head):
        return _with_extra("tensorboard", lambda: tensorboard_events.entries(stream))
    if mlflow_store.is_run_file(file, head):
        return _with_extra("mlflow", lambda: mlflow_store.folder_entries(file.parent))
    if mlflow_store.is_database(stream, head):
        return _with_extra("mlflow", lambda: mlflow_store.database_entries(file))
    return None


def write(entries: Entries, target: IO[bytes]) -> int:
    """Writes a transcript, and returns its size."""
    return sum(target.write(f"{json.dumps(entry)}\n".encode()) for entry in entries)


def _with_extra(extra: str, read: Callable[[], Entries]) -> Entries:
    try:
        yield from read()
    except ModuleNotFoundError:
        raise ReadError(str(MissingExtraError("reading it", extra))) from None
    except (ReadError, OSError):
        raise
    except Exception as error:  # Another library's parser can raise anything, and it must cost no other file.
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise ReadError(f"{extra} cannot read it ({cause}). If it is newer than that package, update it.") from error
