"""Finds the stored runs that a change in the renames in force gives another name."""

from collections.abc import Collection, Iterator, Sequence

from perfdb.records import Alias, Run
from perfdb.store.reads.reader import Reader
from perfdb.stored import StoredRun
from perfdb.writes.apply_edits import by_run, renamed

_PAGE = 1000


def misnamed(reader: Reader, aliases: Sequence[Alias], names: Collection[str]) -> Iterator[list[StoredRun]]:
    """Of the runs whose benchmark or device has one of these names: those that `aliases` change, as changed."""
    named = {id for id, work in reader.workloads().items() if work.benchmark in names or work.hardware in names}
    numbers = [header.run_number for page in reader.header_pages() for header in page if header.workload_id in named]
    for start in range(0, len(numbers), _PAGE):
        some = numbers[start : start + _PAGE]
        edits = by_run(reader.edits(some))
        pairs = ((old, renamed(old.run, aliases, edits[old.run.id])) for old in reader.runs(some))
        yield [
            old._replace(run=run)
            for old, run in pairs
            if run.renamed_from != old.run.renamed_from or _names(run) != _names(old.run)
        ]


def names_in(aliases: Sequence[Alias]) -> set[str]:
    return {name for alias in aliases for name in (alias.old, alias.new)}


def _names(run: Run) -> tuple[str, str | None]:
    return run.benchmark, run.hardware
