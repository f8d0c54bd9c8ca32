"""When a file is read again, grown or under a better parser, each new run succeeds the stored one at its place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from perfdb.hardware import is_class
from perfdb.ingest.context import Value, context_keys, origin_of, value_of, with_values
from perfdb.records import Origin, Run
from perfdb.store.packing import pack


class Predecessors:
    """The stored runs of a source whose ids the new reading lacks: a run that was unfinished gets a new id."""

    def __init__(self, runs: Sequence[Run], new_lines: set[int | None]) -> None:
        self._by_line: dict[int | None, list[Run]] = defaultdict(list)
        self._moved: list[Run] = []
        for run in runs:
            (self._by_line[run.line] if run.line in new_lines else self._moved).append(run)

    def of(self, run: Run) -> Run | None:
        """The one that started at the same line, on the same device if several did; else the next that moved."""
        candidates = self._by_line.get(run.line) or self._moved
        if not candidates:
            return None
        alike = (i for i, old in enumerate(candidates) if (old.hardware, old.params) == (run.hardware, run.params))
        return candidates.pop(next(alike, 0))


def inherit(old: Run, new: Run, *, afresh: bool) -> Run:
    """The new run with the context that the old one was given: a later flag only fills blanks.

    `afresh` lets what the settings and the path say today replace what they said then.
    """
    kept: dict[str, tuple[Value, Origin]] = {}
    for key in context_keys(old):
        was, now, origin = value_of(old, key), value_of(new, key), origin_of(old, key)
        if was is None or (key == "hardware" and is_class(str(was)) and now is not None):
            continue
        if now is None:
            keep = origin != Origin.FILE
        elif origin in (Origin.FLAG, Origin.EDIT) or origin_of(new, key) == Origin.FLAG:
            keep = True
        else:
            keep = not afresh and origin_of(new, key) != Origin.FILE
        if keep:
            kept[key] = was, origin
    return with_values(new, kept)


def fullness(run: Run) -> tuple[int, ...]:
    """Ranks the accounts that several files give of one run."""
    samples = sum(len(result.samples) for result in run.results)
    return run.failure != "cut off", len(run.results), samples, len(run.env)


def same_values(one: Run, other: Run) -> bool:
    return [(r.metric, repr(r.value + 0.0)) for r in one.results] == [
        (r.metric, repr(r.value + 0.0)) for r in other.results
    ]


def same_content(one: Run, other: Run) -> bool:
    """Whether storing one in place of the other would change nothing. NaN equals NaN here."""
    return _comparable(one) == _comparable(other)


def _comparable(run: Run) -> object:
    results = [
        (
            replace(result, value=0.0, samples=(), steps=(), sample_lines=()),
            repr(result.value + 0.0),
            pack(result.samples),
            pack(result.steps),
        )
        for result in run.results
    ]
    return replace(run, results=(), key=None, commit=None), run.commit and run.commit.name, results
