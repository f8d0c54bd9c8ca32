"""Splits a log into its runs. Most tools mark no end of a run, so each format says which line starts the next."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Protocol, Self, TypeVar

from perfdb.records import Run

Line = TypeVar("Line", contravariant=True)


class RunReader(Protocol[Line]):
    """Gathers one execution of a tool from the lines of its log."""

    def next_at(self, number: int, line: Line, /) -> Self | None:
        """A reader for the next execution if this line belongs to it; None while this one goes on."""

    def read(self, number: int, line: Line, /) -> None:
        """Takes in a line of this execution."""

    def runs(self) -> Iterable[Run]:
        """What was read: usually one run, and none if the lines held no sign of one."""


def split_runs(lines: Iterable[tuple[int, Line]], reader: RunReader[Line]) -> Iterator[Run]:
    """The runs in numbered lines, starting with `reader`."""
    for number, line in lines:
        if following := reader.next_at(number, line):
            yield from reader.runs()
            reader = following
        reader.read(number, line)
    yield from reader.runs()


def numbered(runs: Iterable[Run]) -> Iterator[Run]:
    """Numbers the runs that one report names alike: they differ in something unseen, and are no repeats."""
    seen: Counter[str] = Counter()
    for run in runs:
        seen[work := f"{run.benchmark} {run.params}"] += 1
        yield run.but(params={**run.params, "occurrence": seen[work]}) if seen[work] > 1 else run
