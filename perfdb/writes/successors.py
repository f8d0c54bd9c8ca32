"""When a file is read again, grown or under a better parser, each new run succeeds the stored one at its place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import is_not

from perfdb.ingest.context.precedence import Value, context_keys, origin_of, value_of, with_values
from perfdb.ingest.identity import derived_id
from perfdb.records import Commit, Origin, Result, Run
from perfdb.store.schema.packing import pack
from perfdb.terms.hardware import is_class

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
        elif isinstance(was, Commit) and isinstance(now, Commit) and was.tag and was.tag in (now.tag, now.name):
            keep = True  # The tag may have moved since.
        elif origin in (Origin.FLAG, Origin.EDIT) or origin_of(new, key) == Origin.FLAG:
            keep = True
        else:
            keep = not afresh and origin_of(new, key) != Origin.FILE
        if keep:
            kept[key] = was, origin
    dirty = old.dirty if "commit" in kept else new.dirty
    return with_values(new.but(dirty=dirty, excluded=new.excluded or old.excluded), kept)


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
        differs = earlier is not run and not (agree(earlier, run) and earlier.hardware == run.hardware)
        found.append(run.but(id=(id := derived_id(run.id, run.line)), key=id) if differs else run)
    return found


def agree(one: Run, other: Run) -> bool:
    """Whether two accounts under one id are of one run. A filtered export has only some of its run's results."""
    pairs = [(ours, theirs) for ours, theirs in _paired(one, other) if theirs]
    if not one.results or not other.results:
        return not one.results and not other.results
    if not pairs:
        return bool(one.exported_from or other.exported_from)
    return all(repr(ours.value + 0.0) == repr(theirs.value + 0.0) for ours, theirs in pairs)


def with_results_of(run: Run, other: Run) -> Run:
    """The run, with the results that only the other account has, or has the samples of."""
    more = [result for result, own in _paired(other, run) if own is None]
    own = [ours if ours.samples or not (theirs and theirs.samples) else theirs for ours, theirs in _paired(run, other)]
    return run.but(results=(*own, *more)) if more or any(map(is_not, own, run.results)) else run


def in_order_of(old: Run, run: Run) -> Run:
    """The run with its results in the order that they have in `old`, and with any that only `old` has."""
    return with_results_of(run.but(results=tuple(new or was for was, new in _paired(old, run))), run)


def _paired(one: Run, other: Run) -> list[tuple[Result, Result | None]]:
    """Each result with its counterpart: its namesake, else the same printed figure, which an alias has renamed."""

    def figure(result: Result) -> object:
        return result.label, result.line, result.unit, repr(result.value + 0.0)

    by_name = {(result.metric, result.unit): result for result in other.results}
    by_figure = {figure(result): result for result in other.results}
    return [(r, by_name.get((r.metric, r.unit)) or by_figure.get(figure(r))) for r in one.results]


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
