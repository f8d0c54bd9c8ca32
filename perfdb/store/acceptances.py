"""Regressions that a user has accepted. A record is never changed: a later one replaces or withdraws it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import orjson

from perfdb.records import Series
from perfdb.store.reads.reader import Reader
from perfdb.store.schema.packing import to_json

if TYPE_CHECKING:
    from perfdb.store.writer import Writer


class Acceptance(NamedTuple):
    """A user's word that a series' regression at a commit is meant."""

    series: Series
    commit: str
    value: float | None
    """The level that was accepted; None for a series that failed or vanished."""
    reason: str | None
    """None withdraws an earlier acceptance."""
    time: float


def acceptance_records(reader: Reader) -> list[Acceptance]:
    """Oldest first."""
    rows = reader.connection.rows("SELECT series, commit_name, value, reason, time FROM acceptances ORDER BY time, id")
    return [Acceptance(Series(*orjson.loads(row[0])), *row[1:]) for row in rows]


def add_acceptances(writer: "Writer", acceptances: Sequence[Acceptance]) -> None:
    """Record those that the database does not have yet, with credentials masked."""
    from perfdb.safety.credentials import masked

    known = set(acceptance_records(writer))
    safe = (one._replace(reason=one.reason and masked(one.reason)) for one in acceptances if one not in known)
    new = [one for one in dict.fromkeys(safe) if one not in known]
    rows = [
        (to_json([one.benchmark, one.backend, dict(one.params), one.hardware, one.metric, one.unit]), *rest)
        for one, *rest in new
    ]
    writer.append("acceptances", "series, commit_name, value, reason, time", rows)
