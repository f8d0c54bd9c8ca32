"""A results database for ML benchmarks. Only the names in `__all__` are public."""

import os
from typing import TYPE_CHECKING

from perfdb.errors import DatabaseError, PerfdbError, UsageError

if TYPE_CHECKING:
    from perfdb.api.database import Database

__all__ = ["DatabaseError", "PerfdbError", "UsageError", "open"]


def open(
    path_or_url: str | os.PathLike[str] | None = None, *, folder: str | os.PathLike[str] | None = None
) -> "Database":
    """The database at a path or URL; by default $PERFDB_DB, else the nearest `.perfdb/perf.db`.

    It is made on the first write. `folder` stands for the working folder: relative paths, git and perfdb.yaml are
    found from there.
    """
    from perfdb.api.database import Database

    return Database(path_or_url, folder=folder)
