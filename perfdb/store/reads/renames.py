"""What edited runs were called before."""

from collections import defaultdict

import orjson

from perfdb.records import WAS, Param
from perfdb.store.reads.reader import Reader

Trail = tuple[tuple[float, str, Param | None], ...]
"""(time, field, the value that was replaced) for each edit of a run, newest first."""


def trails(reader: Reader) -> set[tuple[int, Trail]]:
    """With the workload that the run has now."""
    rows = reader.connection.rows(
        "SELECT r.workload_id, e.run_number, e.time, e.field, e.value FROM edits e "
        "JOIN runs r ON r.number = e.run_number WHERE e.field LIKE ? ORDER BY e.time DESC, e.field",
        [f"{WAS}%"],
    )
    found = defaultdict(list)
    for workload_id, number, time, field, value in rows:
        found[workload_id, number].append((time, field.removeprefix(WAS), orjson.loads(value)))
    return {(workload_id, tuple(trail)) for (workload_id, _), trail in found.items()}
