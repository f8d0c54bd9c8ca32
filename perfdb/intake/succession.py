"""When a file is read again, grown or under a better parser, each new run succeeds the stored one at its place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from perfdb.hardware import is_class
from perfdb.ingest.context import Value, context_keys, origin_of, value_of, with_values
from perfdb.ingest.identity import derived_id
from perfdb.records import Origin, Run
from perfdb.store.packing import pack

Start = tuple[int | None, str]
Ids = Mapping[str, str]


def start_of(run: Run) -> Start:
    """Where a run starts, and the device that tells it from the others that start there."""
    return run.line, "" if "hardware" in run.origins else run.hardware or ""


class Predecessors:
    """The stored runs of a source whose ids the new reading lacks: a run that was unfinished gets a new id."""

    def __init__(
        self, runs: Sequence[Run], new_starts: set[Start], former_ids: Ids | None = None, own_ids: Ids | None = None
    ) -> None:
        """`former_ids` is for runs that only get a new id; `own_ids` for those that left theirs to another file's."""
        self._waiting: dict[Start | None, list[Run]] = defaultdict(list)
        self._at_line = {run.line: run for run in runs}
        self._own_ids, new_ids = own_ids or {}, {former: id for id, former in (former_ids or {}).items()}
        self._by_new_id = {new_ids[run.id]: run for run in runs if run.id in new_ids}
        for run in runs:
            if run.id not in new_ids:
                self._waiting[start_of(run) if start_of(run) in new_starts else None].append(run)

    def renumbered(self, runs: Sequence[Run]) -> list[Run]:
        return [run.but(id=self._own_ids[run.id]) if run.id in self._own_ids else run for run in runs]

    def of(self, run: Run) -> Run | None:
        """Itself under another id, else the one with the same start, else the next whose start no new run has."""
        if run.id in self._by_new_id:
            return self._by_new_id.pop(run.id)
        candidates = self._waiting.get(start_of(run)) or self._waiting.get(None)
        if not candidates:
            return None
        alike = (i for i, old in enumerate(candidates) if run.params.items() <= old.params.items())
        return candidates.pop(next(alike, 0))

    def unclaimed(self) -> int:
        return sum(map(len, self._waiting.values()))

    def with_sibling_commit(self, run: Run) -> Run:
        """A run that starts where an unfinished one did is part of that execution, and so of its commit."""
        sibling = self._at_line.get(run.line)
        if sibling and sibling.commit and origin_of(sibling, "commit") == Origin.FLAG == origin_of(run, "commit"):
            return replace(run, commit=sibling.commit, dirty=sibling.dirty)
        return run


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
    return with_values(new.but(dirty=old.dirty) if "commit" in kept else new, kept)


def fullness(run: Run) -> tuple[int, ...]:
    """Ranks the accounts that several files give of one run."""
    samples = sum(len(result.samples) for result in run.results)
    return run.failure != "cut off", len(run.results), samples, len(run.env)


def told_apart(runs: Sequence[Run]) -> list[Run]:
    """Rows may bring one id for runs that differ. The later ones then get ids of their own; true repeats keep it."""
    first: dict[str, Run] = {}
    found = []
    for run in runs:
        earlier = first.setdefault(run.id, run) if run.key == run.id else run
        differs = earlier is not run and not (same_values(earlier, run) and earlier.hardware == run.hardware)
        found.append(run.but(id=(id := derived_id(run.id, run.line)), key=id) if differs else run)
    return found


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
