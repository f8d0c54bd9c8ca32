"""Brings what a format yields under the shared spellings, and makes its text safe to store and show."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from perfdb.records import Commit, Plan, Result, Run
from perfdb.safety.text import plain, shorten
from perfdb.terms.hardware import device_name
from perfdb.terms.metrics import qualified
from perfdb.terms.params import normal_params

PRINTED_DEVICE = "device_as_printed"
"""The key in env that keeps a device's own spelling."""
_NO_DEVICE = ("", "-", "--", "?", "n/a", "nan", "none", "null", "unknown")
_LONGEST_NAME = 500
_LONGEST_VALUE = 4000


def normal_run(run: Run) -> Run:
    env, hardware = run.env and _normal_env(run.env), _device(run.hardware) if run.hardware else None
    if run.hardware and hardware and hardware != run.hardware and hardware.lower() != run.hardware.lower():
        env = {PRINTED_DEVICE: _name(run.hardware), **env}
    return Run(
        _distinct(run.results),
        _name(run.benchmark),
        _name(run.backend),
        run.params and normal_params(run.params),
        hardware,
        run.commit and normal_commit(run.commit),
        run.time,
        env,
        _text(run.failure) if run.failure else None if run.results else "no result",
        run.line,
        run.failure_line,
        run.dirty and _text(run.dirty),
        run.excluded and _text(run.excluded),
        run.origins,
        run.key,
        run.id,
        run.exported_from and _text(run.exported_from),
    )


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


@lru_cache(maxsize=1024)
def normal_commit(commit: Commit) -> Commit | None:
    name, subject = _name(commit.name), _name(commit.subject.partition("\n")[0])
    return Commit(name, commit.time, subject, tuple(map(_name, commit.parents)), _name(commit.tag)) if name else None


def _normal_env(env: Mapping[str, object]) -> dict[str, str]:
    return {_name(str(key)): _text(str(value)) for key, value in env.items() if value not in (None, "")}


def _distinct(results: Sequence[Result]) -> Sequence[Result]:
    """A run has one result a series: a name that repeats is numbered, or its results would count as repeats."""
    seen: dict[tuple[str, str], int] = {}
    found = []
    for result in results:
        metric, unit, label = _name(result.metric), _name(result.unit), _name(result.label)
        count = seen[metric, unit] = seen.get((metric, unit), 0) + 1
        if count > 1 or metric != result.metric or unit != result.unit or label != result.label or not label:
            name = metric if count == 1 else qualified(metric, str(count))
            result = replace(result, metric=name, unit=unit, label=label or metric)
        found.append(result)
    return tuple(found)


@lru_cache(maxsize=1024)
def _device(printed: str) -> str | None:
    name = device_name(_name(printed))
    return None if name.lower() in _NO_DEVICE else name


@lru_cache(maxsize=16384)
def _name(text: str) -> str:
    return unicodedata.normalize("NFC", shorten(plain(text).strip(), _LONGEST_NAME))


def _text(text: str) -> str:
    return shorten(plain(text), _LONGEST_VALUE)
