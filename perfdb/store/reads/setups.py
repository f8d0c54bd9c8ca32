"""Reads for telling setups apart. They group runs that agree on everything but their results, as `RunGroup`s."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from perfdb.records import Origin
from perfdb.store.engines.connection import among
from perfdb.store.reads.reader import Reader


class RunGroup(NamedTuple):
    """The runs of one workload that come from one source, at one commit, with one env."""

    workload_id: int
    commit_id: int | None
    dirty: str | None
    source_id: int
    context_id: int
    is_ok: bool


_GROUP = "r.workload_id, r.commit_id, r.dirty, r.source_id, r.context_id, r.failure IS NULL"


def mixed_groups(reader: Reader, commit_ids: Collection[int | None] | None) -> list[RunGroup]:
    """The groups of each workload that has several at one of these commits. None stands for all commits."""
    at_commits = "1 = 1" if commit_ids is None else among("commit_id", commit_ids)
    are_mixed = "HAVING MIN(source_id) < MAX(source_id) OR MIN(context_id) < MAX(context_id)"
    # An index has the runs by commit, whereas grouping them by workload too takes a sort.
    rows = reader.connection.rows(f"SELECT commit_id FROM runs WHERE {at_commits} GROUP BY commit_id {are_mixed}")
    mixed = reader.connection.rows(
        f"SELECT workload_id, commit_id FROM runs WHERE {among('commit_id', (id for (id,) in rows))} "
        f"GROUP BY commit_id, workload_id {are_mixed}"
    )
    workloads, commits = (
        among("r.workload_id", (row[0] for row in mixed)),
        among("commit_id", (row[1] for row in mixed)),
    )
    return _groups(reader, f"{workloads} AND {commits}") if mixed else []


def labelled_groups(reader: Reader) -> list[RunGroup]:
    """The groups that have a name or a param which was worked out from other runs."""
    rows = reader.connection.rows("SELECT id FROM contexts WHERE origins LIKE ?", [f'%"{Origin.SIBLINGS}"%'])
    return _groups(reader, among("r.context_id", (id for (id,) in rows))) if rows else []


def groups_in_formats(reader: Reader, prefix: str) -> list[RunGroup]:
    """The groups from the files whose format's name starts with this."""
    rows = reader.connection.rows("SELECT id FROM sources WHERE format LIKE ?", [f"{prefix}%"])
    return _groups(reader, among("r.source_id", (id for (id,) in rows))) if rows else []


def failed_groups(reader: Reader, commit_ids: Collection[int | None] | None) -> list[RunGroup]:
    """The groups of failed runs at these commits. None stands for all commits."""
    groups = _groups(reader, "r.failure IS NOT NULL")
    return [group for group in groups if commit_ids is None or group.commit_id in commit_ids]


def groups_of(reader: Reader, workload_ids: Collection[int]) -> list[RunGroup]:
    """Every group of these workloads."""
    return _groups(reader, among("r.workload_id", workload_ids))


def metrics_of(reader: Reader, workload_ids: Collection[int]) -> dict[RunGroup, set[tuple[str, str]]]:
    """The metrics, each with its unit, that each group of these workloads has."""
    rows = reader.connection.rows(
        f"SELECT DISTINCT s.metric, s.unit, {_GROUP} FROM series s JOIN results x ON x.series_id = s.id "
        f"JOIN runs r ON r.id = x.run_id WHERE {among('s.workload_id', workload_ids)}"
    )
    found = defaultdict(set)
    for metric, unit, *group in rows:
        found[RunGroup(*group)].add((metric, unit))
    return found


def runs_in(reader: Reader, groups: Collection[RunGroup]) -> Iterator[tuple[int, RunGroup]]:
    """The number of each run in these groups, with its group."""
    sources = among("r.source_id", (group.source_id for group in groups))
    for number, *fields in reader.connection.rows(
        f"SELECT r.number, {_GROUP} FROM runs r WHERE {sources} ORDER BY r.id"
    ):
        if (group := RunGroup(*fields)) in groups:
            yield number, group


def _groups(reader: Reader, condition: str) -> list[RunGroup]:
    return [RunGroup(*row) for row in reader.connection.rows(f"SELECT DISTINCT {_GROUP} FROM runs r WHERE {condition}")]
