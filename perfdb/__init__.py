"""A results database for ML benchmarks. Only the names in `__all__` are public: see docs/python.md."""

# ruff: noqa: F405
import os
from typing import TYPE_CHECKING

from perfdb.errors import DatabaseError, PerfdbError, UsageError

__all__ = [
    "Answer",
    "Bisection",
    "Changes",
    "ClusterRequest",
    "Comparison",
    "Coverage",
    "Database",
    "DatabaseError",
    "Diagnosis",
    "Explanation",
    "FormatList",
    "Frontier",
    "Gate",
    "Golden",
    "History",
    "IngestSummary",
    "Launch",
    "Listing",
    "Matrix",
    "MendSummary",
    "MergeSummary",
    "Nodes",
    "PerfdbError",
    "Report",
    "RunDetail",
    "RunReport",
    "Scaling",
    "Setups",
    "Sources",
    "Suite",
    "SyncSummary",
    "UsageError",
    "Values",
    "open",
]

if TYPE_CHECKING:
    from perfdb.api.types import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'perfdb' has no attribute {name!r}")
        from perfdb.api import types

        return getattr(types, name)


def open(
    path_or_url: str | os.PathLike[str] | None = None, *, folder: str | os.PathLike[str] | None = None
) -> "Database":
    """The database at a path or URL; by default $PERFDB_DB, else the nearest `.perfdb/perf.db`.

    It is made on the first write. `folder` stands for the working folder: relative paths, git and perfdb.yaml are
    found from there.
    """
    from perfdb.api.database import Database

    return Database(path_or_url, folder=folder)
