"""The reads that coverage needs."""

from collections.abc import Collection

from perfdb.store.engines.connection import among
from perfdb.store.reads.reader import Reader
from perfdb.stored import RunHeader, StoredPlan


def current_plans(reader: Reader) -> list[StoredPlan]:
    """Those of the newest content at each location: an edited harness file no longer plans what it once did."""
    replaced = reader.connection.rows(
        "SELECT s.id FROM sources s WHERE s.location <> '' AND s.id IN (SELECT source_id FROM plans) "
        "AND EXISTS (SELECT 1 FROM sources n WHERE n.location = s.location AND n.id > s.id)"
    )
    outdated = {id for (id,) in replaced}
    return [stored for stored in reader.plans() if stored.source_id not in outdated]


def headers_of(reader: Reader, workload_ids: Collection[int]) -> list[RunHeader]:
    """Every run of these workloads, in the order stored."""
    rows = reader.connection.rows(
        "SELECT workload_id, number, commit_id, time, failure, dirty, excluded, context_id, source_id FROM runs "
        f"WHERE {among('workload_id', workload_ids)} ORDER BY id"
    )
    return list(map(RunHeader._make, rows))
