"""Harness files whose plans no longer hold: the file has moved, declares nothing now, or is removed by the user."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from perfdb.ingest.pipeline.read_file import Reading
from perfdb.store.reads import tallies
from perfdb.store.reads.reader import Reader
from perfdb.store.writer import Writer
from perfdb.stored import StoredSource
from perfdb.terms.filters import Term

Vanished = Mapping[str, set[str]]
"""The names of the plans, by the location at which their file no longer lies."""


def plan_files(reader: Reader) -> list[StoredSource]:
    """The sources that hold plans and no run."""
    sources = reader.sources(tallies.plans_by_source(reader)).values()
    return [stored for stored in sources if not reader.has_runs(stored.id)]


def vanished(reader: Reader) -> Vanished:
    """The harness files that are gone from the disk, each with the names of its plans."""
    gone = (stored for stored in plan_files(reader) if stored.source.location and _is_gone(stored.source.location))
    return {stored.source.location: {one.plan.name for one in reader.plans(stored.id)} for stored in gone}


def drop_if_moved(writer: Writer, reading: Reading, gone: Vanished) -> None:
    """A vanished file of the same name, with a plan in common, is this one before it was moved."""
    file_name, names = PurePosixPath(reading.source.location).name, {plan.name for plan in reading.plans}
    former = {place for place, planned in gone.items() if place.endswith(f"/{file_name}") and planned & names}
    if former:
        drop_at(writer, former)


def drop_at(writer: Writer, locations: Collection[str]) -> dict[str, int]:
    """Gives the number of plans that each location lost."""
    dropped = {}
    for stored in plan_files(writer):
        if stored.source.location in locations:
            dropped[stored.source.location] = len(writer.plans(stored.id))
            writer.remove_source(stored.id)
    return dropped


def named_by(reader: Reader, terms: Sequence[Term]) -> list[StoredSource]:
    """Only a filter that does nothing but name files picks their plans."""
    if any(term.key != "source" for term in terms) or all(term.negated for term in terms):
        return []
    return [stored for stored in plan_files(reader) if all(term.accepts(stored.source.path) for term in terms)]


def _is_gone(location: str) -> bool:
    """A member of an archive is there as long as the archive is."""
    path = PurePosixPath(location)
    return not any(map(os.path.isfile, (path, *path.parents)))
