"""One run from two databases' accounts of it, whichever of them comes first."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from perfdb.git import same_commit, short_name
from perfdb.ingest.context.precedence import Value, context_keys, origin_of, value_of, with_values
from perfdb.records import Commit, Origin, Run
from perfdb.stored import StoredRun
from perfdb.terms.hardware import device_class, is_class
from perfdb.writes.successors import agree, fullness, with_results_of

# A flag that won over the file itself was forced, or named the benchmark.
_TRUST = (Origin.EDIT, Origin.FLAG, *(origin for origin in Origin if origin not in (Origin.EDIT, Origin.FLAG)))


def reconciled(
    one: StoredRun, other: StoredRun, path_of: Callable[[StoredRun], str]
) -> tuple[StoredRun, dict[str, str]]:
    """The fuller account, with the more trusted context of the two; and by key, what flags disagreed on."""
    body = min(one, other, key=lambda stored: ([-part for part in fullness(stored.run)], path_of(stored)))
    if one.run.exported_from and other.run.exported_from and agree(one.run, other.run):
        body = body._replace(run=with_results_of(body.run, (other if body is one else one).run))
    values: dict[str, tuple[Value, Origin]] = {}
    conflicts = {}
    for key in {*context_keys(one.run), *context_keys(other.run)}:
        known = [run for run in (one.run, other.run) if value_of(run, key) is not None]
        best, *rest = sorted(known, key=lambda run: _standing(run, key)) or [body.run]
        values[key] = value_of(best, key), origin_of(best, key)
        if rest and origin_of(rest[0], key) == Origin.FLAG:
            kept, lost = (_spelled(value_of(run, key)) for run in (best, rest[0]))
            if origin_of(best, key) == Origin.FLAG and not same_commit(kept, lost):
                conflicts[key] = (
                    f"one database gives it {key} {kept}, another {lost}. Kept {kept}; `perfdb edit` changes it."
                )
    reasons = filter(None, (one.run.excluded, other.run.excluded))
    at_commit = (
        run for run in (one.run, other.run) if same_commit(_spelled(run.commit), _spelled(values["commit"][0]))
    )
    marks = [run.dirty for run in at_commit if run.dirty]
    run = replace(with_values(body.run, values), excluded=min(reasons, default=None), dirty=min(marks, default=None))
    return body._replace(run=run), conflicts


def filled_from(export: Run, run: Run, around: Mapping[str, tuple[str, Origin]]) -> Run:
    """A stored run with its blanks filled from an export of it. `around` is what the export's own place says."""
    values: dict[str, tuple[Value, Origin]] = {}
    for key in context_keys(export):
        own, offer, origin = value_of(run, key), value_of(export, key), origin_of(export, key)
        is_vague = key == "hardware" and is_class(str(own)) and device_class(str(offer)) == own != offer
        is_blank = (own is None or is_vague) and origin_of(run, key) != Origin.EDIT
        # A param that the log itself once gave is one that a later parser has dropped.
        is_given = origin != Origin.FILE or key in ("commit", "hardware")
        if is_blank and is_given and offer is not None and not (key in around and around[key][1] == origin):
            values[key] = offer, Origin.SIDE_FILE if origin == Origin.FILE else origin
    dirty = run.dirty or (export.dirty if "commit" in values else None)
    return with_values(run, values).but(excluded=run.excluded or export.excluded, dirty=dirty)


def _standing(run: Run, key: str) -> tuple[object, ...]:
    value = value_of(run, key)
    is_vague = key == "hardware" and is_class(str(value))
    is_bare = isinstance(value, Commit) and value.time is None
    return is_vague, _TRUST.index(origin_of(run, key)), is_bare, _spelled(value)


def _spelled(value: Value) -> str:
    return short_name(value) if isinstance(value, Commit) else str(value)
