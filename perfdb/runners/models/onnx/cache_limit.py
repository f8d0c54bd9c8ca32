"""Keeps the export cache within its size, by removing the entries that were used longest ago."""

import math
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from perfdb.errors import UsageError

DRAFT = "draft-"
"""Starts the name of an entry that is being written."""
_VARIABLE, _USUAL_GIGABYTES = "PERFDB_ONNX_CACHE_GB", "10"
_IN_USE_SECONDS = 600
"""Another run may have found an entry this recently, and not yet loaded it."""
_ABANDONED_SECONDS = 24 * 3600
"""A run that is killed leaves its draft behind."""


def size_limit() -> float:
    """The most bytes that the cache is to hold."""
    text = os.environ.get(_VARIABLE) or _USUAL_GIGABYTES
    try:
        gigabytes = float(text)
    except ValueError:
        gigabytes = math.nan
    if not gigabytes >= 0:
        raise UsageError(f"{_VARIABLE} is a number of gigabytes, such as {_USUAL_GIGABYTES}, not {text}.")
    return gigabytes * 1e9


def mark_used(entry: Path) -> None:
    """Put the entry last in line for removal. A file's access time will not do: many file systems keep none."""
    with suppress(OSError):
        os.utime(entry)


def trim(cache: Path, needed: Collection[Path]) -> None:
    """Remove abandoned drafts, and then entries until the rest fit. Those in use stay, whatever their size."""
    entries = []
    for entry in cache.glob("*"):
        with suppress(OSError):  # Another run may be removing it.
            age = time.time() - entry.stat().st_mtime
            if not entry.name.startswith(DRAFT):
                entries.append((age, sum(file.stat().st_size for file in entry.iterdir()), entry))
            elif age > _ABANDONED_SECONDS:
                shutil.rmtree(entry)
    excess = sum(size for _, size, _ in entries) - size_limit()
    for age, size, entry in sorted(entries, reverse=True):
        if excess > 0 and age > _IN_USE_SECONDS and entry not in needed:
            with suppress(OSError):
                # Renamed first, so that an entry that is half removed never passes for whole.
                shutil.rmtree(entry.rename(entry.with_name(DRAFT + entry.name)))
                excess -= size
