"""What reads give back. There can be millions of these, so they are tuples; their ids hold within one database."""

from collections.abc import Mapping
from typing import NamedTuple

from perfdb.records import Commit, Origin, Params, Plan, Run, Source


class Workload(NamedTuple):
    """What ran and where: a series less its metric."""

    benchmark: str
    backend: str
    params: Params
    hardware: str | None


class Observation(NamedTuple):
    """One result with as much of its run as judging needs, and without its samples."""

    series_id: int
    value: float
    resolution: float
    spread: float | None
    """The standard deviation of ln(sample) after warm-up."""
    exact: int
    independent: int
    result_id: int
    run_number: int
    """The run's stable id, as the integer that is stored; `run_id` spells it."""
    commit_id: int | None
    time: float | None
    failure: str | None
    dirty: str | None
    excluded: str | None
    context_id: int
    source_id: int

    @property
    def counts(self) -> bool:
        """Whether verdicts and rankings may use it."""
        return self.failure is None and self.excluded is None


class RunHeader(NamedTuple):
    """A run without its results."""

    workload_id: int
    run_number: int
    commit_id: int | None
    time: float | None
    failure: str | None
    dirty: str | None
    excluded: str | None
    context_id: int
    source_id: int


class Context(NamedTuple):
    """What many runs have in common, stored once."""

    env: Mapping[str, str]
    origins: Mapping[str, Origin]
    exported_from: str | None


class StoredCommit(NamedTuple):
    id: int
    commit: Commit
    first_run_time: float | None


class StoredRun(NamedTuple):
    run: Run
    source_id: int
    portable: bool
    """Its id does not depend on its source: it came with the run, or from the run's key."""


class StoredSource(NamedTuple):
    id: int
    source: Source
    """Its side files are named but not loaded: each is None or empty."""
    ingested: float
    kept: bool
    """Whether the database has a copy of its bytes."""


class StoredPlan(NamedTuple):
    plan: Plan
    source_id: int


class Skip(NamedTuple):
    """A file that ingest stored nothing from."""

    path: str
    reason: str
    unreadable: bool
    time: float


def run_id(number: int) -> str:
    return f"{number & (2**64 - 1):016x}"


def run_number(spelled: str) -> int:
    """The signed 64-bit integer that both engines store."""
    return int.from_bytes(bytes.fromhex(spelled), signed=True)
