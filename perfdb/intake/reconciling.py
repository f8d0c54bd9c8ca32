"""One run from two databases' accounts of it, whichever of them comes first."""

from collections.abc import Callable
from dataclasses import replace

from perfdb.git import same_commit, short_name
from perfdb.hardware import is_class
from perfdb.ingest.context import Value, context_keys, origin_of, value_of, with_values
from perfdb.intake.succession import fullness
from perfdb.records import Commit, Origin, Run
from perfdb.stored import StoredRun

# A flag that won over the file itself was forced, or named the benchmark.
_TRUST = (Origin.EDIT, Origin.FLAG, *(origin for origin in Origin if origin not in (Origin.EDIT, Origin.FLAG)))


def reconciled(
    one: StoredRun, other: StoredRun, path_of: Callable[[StoredRun], str]
) -> tuple[StoredRun, dict[str, str]]:
    """The fuller account, with the more trusted context of the two; and by key, what flags disagreed on."""
    body = min(one, other, key=lambda stored: ([-part for part in fullness(stored.run)], path_of(stored)))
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


def _standing(run: Run, key: str) -> tuple[object, ...]:
    value = value_of(run, key)
    is_vague = key == "hardware" and is_class(str(value))
    is_bare = isinstance(value, Commit) and value.time is None
    return is_vague, _TRUST.index(origin_of(run, key)), is_bare, _spelled(value)


def _spelled(value: Value) -> str:
    return short_name(value) if isinstance(value, Commit) else str(value)
