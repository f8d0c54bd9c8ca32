"""Gives each commit, device, workload, series and context its integer key, adding the ones that are new."""

from collections.abc import Sequence

from perfdb.records import Commit, Plan, Run
from perfdb.store.connection import Connection
from perfdb.store.packing import short_digest, to_json


class Numbering:
    """Valid for one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._commits: dict[Commit, int] = {}
        self._workloads: dict[tuple[str, str, str, str | None], int] = {}
        self._series: dict[tuple[int, str, str], int] = {}
        self._contexts: dict[tuple[str, str, str | None], int] = {}

    def commit(self, commit: Commit) -> int:
        if (id := self._commits.get(commit)) is None:
            facts = (commit.time, commit.subject, " ".join(commit.parents), commit.tag)
            id = self._commits[commit] = self._key("commits", "name", commit.name, "time, subject, parents, tag", facts)
            self._connection.rows(
                "UPDATE commits SET time = COALESCE(time, ?), subject = COALESCE(NULLIF(subject, ''), ?), "
                "parents = COALESCE(NULLIF(parents, ''), ?), tag = COALESCE(NULLIF(tag, ''), ?) WHERE id = ?",
                (*facts, id),
            )
        return id

    def workload(self, of: Run | Plan) -> int:
        key = (of.benchmark, of.backend, to_json(of.params) if of.params else "{}", of.hardware)
        if key not in self._workloads:
            hardware_id = None if of.hardware is None else self._key("hardware", "name", of.hardware)
            columns = "benchmark, backend, params, hardware_id"
            self._workloads[key] = self._key(
                "workloads", "digest", short_digest(*key), columns, (*key[:3], hardware_id)
            )
        return self._workloads[key]

    def series(self, workload_id: int, metric: str, unit: str) -> int:
        key = (workload_id, metric, unit)
        if key not in self._series:
            id = self._connection.value("SELECT id FROM series WHERE workload_id = ? AND metric = ? AND unit = ?", key)
            if id is None:
                id = self._connection.next_id("series")
                self._connection.insert(
                    "series", "id, workload_id, metric, unit, directions, stamp", [(id, *key, 0, 0)]
                )
            self._series[key] = id
        return self._series[key]

    def context(self, run: Run) -> int:
        key = (to_json(run.env) if run.env else "{}", to_json(run.origins) if run.origins else "{}", run.exported_from)
        if key not in self._contexts:
            self._contexts[key] = self._key(
                "contexts", "digest", short_digest(*key), "env, origins, exported_from", key
            )
        return self._contexts[key]

    def _key(self, table: str, unique: str, value: object, columns: str = "", others: Sequence[object] = ()) -> int:
        id = self._connection.value(f"SELECT id FROM {table} WHERE {unique} = ?", [value])
        if id is None:
            id = self._connection.next_id(table)
            self._connection.insert(table, f"id, {unique}{columns and ', '}{columns}", [(id, value, *others)])
        return int(id)
