"""What `sync` remembers in the database, and its reads of what was stored since it last ran."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, cast

from perfdb.store.reads.reader import Reader
from perfdb.store.schema import packing
from perfdb.store.writer import Writer

ITSELF = ""
"""The name under which a parcel lists its own marks."""


class SyncPoint(NamedTuple):
    """How far the runs and sources went."""

    lineage: int
    """The half of the stamp that holds for as long as runs are only added."""
    run_id: int
    source_id: int
    last: str
    """What those two rows are, which tells apart two copies of a database that have each grown."""


def sync_point(reader: Reader, like: SyncPoint | None = None) -> SyncPoint:
    """Where the database stands now; or, with `like`, what it has at that earlier point."""
    value, next_id = reader.connection.value, reader.connection.next_id
    run_id, source_id = (like.run_id, like.source_id) if like else (next_id("runs") - 1, next_id("sources") - 1)
    run = value("SELECT number FROM runs WHERE id = ?", [run_id])
    source = value("SELECT path FROM sources WHERE id = ?", [source_id])
    return SyncPoint(reader.stamp() >> 32, run_id, source_id, f"{run} {source}")


def sources_since(reader: Reader, point: SyncPoint) -> set[int] | None:
    """The sources that are new or have new runs; None if anything but additions may have happened."""
    if sync_point(reader, point) != point:
        return None
    sql = "SELECT source_id FROM runs WHERE id > ? UNION SELECT id FROM sources WHERE id > ?"
    return {id for (id,) in reader.connection.rows(sql, [point.run_id, point.source_id])}


def parcel_names(reader: Reader) -> set[str]:
    """The parcels that were sent from this database or taken into it."""
    return {name for (name,) in reader.connection.rows("SELECT name FROM parcels")}


def marks_in(reader: Reader, names: Collection[str]) -> Iterator[int]:
    """The marks of these parcels."""
    rows = reader.connection.rows("SELECT name, marks FROM parcels")
    return chain.from_iterable(cast(Sequence[int], packing.unpack(marks, "q")) for name, marks in rows if name in names)


def put_parcel(writer: Writer, name: str, marks: Iterable[int]) -> None:
    """Records a parcel, unless it is known."""
    if not writer.connection.value("SELECT 1 FROM parcels WHERE name = ?", [name]):
        writer.connection.insert("parcels", "name, marks", [(name, packing.pack(array("q", marks), "q") or b"")])
