"""Gives each commit, device, workload, series and context its integer key, adding the ones that are new."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import starmap

from perfdb.records import Commit, Plan, Run
from perfdb.store.engines.connection import Connection
from perfdb.store.schema.packing import pack_origins, short_digest, to_json


class Numbering:
    """Valid for one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.commit, self.series = cache(self._commit_key), cache(self._series_key)
        self._workload, self._context = cache(self._workload_key), cache(self._context_key)

    def workloads(self, of: Iterable[Run | Plan]) -> list[int]:
        keys = [(one.benchmark, one.backend, to_json(one.params) if one.params else "{}", one.hardware) for one in of]
        return list(starmap(self._workload, keys))

    def contexts(self, runs: Iterable[Run]) -> list[int]:
        keys = [
            (
                to_json(run.env) if run.env else "{}",
                pack_origins(run.origins, run.renamed_from) if run.origins else "{}",
                run.exported_from,
            )
            for run in runs
        ]
        return list(starmap(self._context, keys))

    def _commit_key(self, commit: Commit) -> int:
        facts = (commit.time, commit.subject, " ".join(commit.parents), commit.tag)
        id = self._key("commits", "name", commit.name, "time, subject, parents, tag", facts)
        self._connection.rows(
            "UPDATE commits SET time = COALESCE(time, ?), subject = COALESCE(NULLIF(subject, ''), ?), "
            "parents = COALESCE(NULLIF(parents, ''), ?), tag = COALESCE(NULLIF(tag, ''), ?) WHERE id = ?",
            (*facts, id),
        )
        return id

    def _workload_key(self, benchmark: str, backend: str, params: str, hardware: str | None) -> int:
        hardware_id = None if hardware is None else self._key("hardware", "name", hardware)
        digest, columns = short_digest(benchmark, backend, params, hardware), "benchmark, backend, params, hardware_id"
        return self._key("workloads", "digest", digest, columns, (benchmark, backend, params, hardware_id))

    def _series_key(self, workload_id: int, metric: str, unit: str) -> int:
        key = (workload_id, metric, unit)
        id = self._connection.value("SELECT id FROM series WHERE workload_id = ? AND metric = ? AND unit = ?", key)
        if id is None:
            id = self._connection.next_id("series")
            self._connection.insert("series", "id, workload_id, metric, unit, directions, stamp", [(id, *key, 0, 0)])
        return int(id)

    def _context_key(self, *key: str | None) -> int:
        return self._key("contexts", "digest", short_digest(*key), "env, origins, exported_from", key)

    def _key(self, table: str, unique: str, value: object, columns: str = "", others: Sequence[object] = ()) -> int:
        id = self._connection.value(f"SELECT id FROM {table} WHERE {unique} = ?", [value])
        if id is None:
            id = self._connection.next_id(table)
            self._connection.insert(table, f"id, {unique}{columns and ', '}{columns}", [(id, value, *others)])
        return int(id)
