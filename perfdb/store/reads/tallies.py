"""Counts that the engine can make without handing over rows."""

from collections.abc import Collection
from typing import Literal

from perfdb.store.reads.catalogue import where_id
from perfdb.store.reads.reader import Reader

RunColumn = Literal["commit_id", "context_id", "source_id"]


def results_by(reader: Reader, column: RunColumn, series_ids: Collection[int] | None) -> dict[int | None, int]:
    """None counts every series."""
    joined = f"runs r JOIN results x ON x.run_id = r.id {where_id('x.series_id', series_ids)}"
    return dict(reader.connection.rows(f"SELECT r.{column}, COUNT(*) FROM {joined} GROUP BY r.{column}"))


def runs_by_source(reader: Reader, workload_ids: Collection[int] | None) -> dict[int, int]:
    """None counts every workload."""
    where = where_id("workload_id", workload_ids)
    return dict(reader.connection.rows(f"SELECT source_id, COUNT(*) FROM runs {where} GROUP BY source_id"))


def plans_by_source(reader: Reader) -> dict[int, int]:
    """How many runs each harness file plans."""
    return dict(reader.connection.rows("SELECT source_id, COUNT(*) FROM plans GROUP BY source_id"))


def source_count(reader: Reader) -> int:
    """How many files are stored."""
    return int(reader.connection.value("SELECT COUNT(*) FROM sources"))


def last_chunk_line(reader: Reader, digest: str) -> int:
    """The line on which the last kept piece of a file starts."""
    return int(reader.connection.value("SELECT MAX(first_line) FROM chunks WHERE digest = ?", [digest]) or 1)
