"""Brings what a format yields under the shared spellings, and makes its text safe to store and show."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from perfdb.hardware import device_name
from perfdb.metrics import qualified
from perfdb.params import normal_params
from perfdb.records import Commit, Plan, Result, Run
from perfdb.text import plain, shorten

PRINTED_DEVICE = "device_as_printed"
"""The key in env that keeps a device's own spelling."""
_LONGEST_NAME = 500
_LONGEST_VALUE = 4000


def normal_run(run: Run) -> Run:
    env: Mapping[str, str] = run.env and {
        _name(str(key)): shorten(plain(str(value)), _LONGEST_VALUE)
        for key, value in run.env.items()
        if value not in (None, "")
    }
    hardware = device_name(_name(run.hardware or "")) or None
    if run.hardware and hardware and hardware.lower() != run.hardware.lower():
        env = {PRINTED_DEVICE: _name(run.hardware), **env}
    changes = {
        "benchmark": _name(run.benchmark),
        "backend": _name(run.backend),
        "params": run.params and normal_params(run.params),
        "hardware": hardware,
        "commit": run.commit and normal_commit(run.commit),
        "env": env,
        "results": _distinct(run),
        "failure": _text(run.failure) if run.results or run.failure else "no result",
        "dirty": _text(run.dirty),
        "excluded": _text(run.excluded),
        "exported_from": _text(run.exported_from),
    }
    # Most runs of a large file need no change, and making a run again is what would cost.
    changes = {key: value for key, value in changes.items() if value is not getattr(run, key)}
    if all(key != "params" and value == getattr(run, key) for key, value in changes.items()):
        return run
    return replace(run, **changes)  # type: ignore[arg-type]


def normal_plan(plan: Plan) -> Plan:
    return replace(
        plan,
        name=_name(plan.name),
        benchmark=_name(plan.benchmark),
        backend=_name(plan.backend),
        params=normal_params(plan.params),
        hardware=device_name(_name(plan.hardware or "")) or None,
        details={_name(key): plain(str(value)) for key, value in plan.details.items()},
    )


def normal_commit(commit: Commit) -> Commit | None:
    name, subject, tag = _name(commit.name), _name(commit.subject.partition("\n")[0]), _name(commit.tag)
    if (name, subject, tag) != (commit.name, commit.subject, commit.tag) or commit.parents:
        commit = Commit(name, commit.time, subject, tuple(map(_name, commit.parents)), tag)
    return commit if name else None


def _distinct(run: Run) -> object:
    """A run has one result a series: a name that repeats is numbered, or its results would count as repeats."""
    names = [(_name(result.metric), _name(result.unit), _name(result.label)) for result in run.results]
    if len({name[:2] for name in names}) == len(names) and names == [(r.metric, r.unit, r.label) for r in run.results]:
        return run.results
    seen: Counter[tuple[str, str]] = Counter()
    results: list[Result] = []
    for result, (metric, unit, label) in zip(run.results, names, strict=True):
        seen[metric, unit] += 1
        name = metric if seen[metric, unit] == 1 else qualified(metric, str(seen[metric, unit]))
        results.append(replace(result, metric=name, unit=unit, label=label or metric))
    return tuple(results)


def _name(text: str) -> str:
    text = shorten(plain(text).strip(), _LONGEST_NAME)
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def _text(text: str | None) -> str | None:
    return text and shorten(plain(text), _LONGEST_VALUE)
