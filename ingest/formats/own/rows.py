"""Rows, one a result, gathered into runs. docs/own-format.md describes the fields."""

import re
import unicodedata
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from perfdb import metrics
from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.numbers import number_or_none, resolution_of
from perfdb.ingest.results import converted, default_reduction, reduce
from perfdb.params import SHARED_PARAMS, param_key
from perfdb.records import Commit, Origin, Result, Run
from perfdb.text import shorten
from perfdb.times import parse_time
from perfdb.units import base_unit, scaled

Row = Mapping[str, Any]

RUN_ID = re.compile(r"[0-9a-f]{16}")
_RESULT_FIELDS = frozenset(
    "metric label value unit better samples steps sample_lines warmup line resolution independent derived exact".split()  # noqa: SIM905
)
_RUN_FIELDS = frozenset(
    "run benchmark backend params hardware commit time status env source failure failure_line dirty excluded "  # noqa: SIM905
    "origins commit_time commit_subject commit_parents commit_tag".split()
)
_STATUSES = {"ok": False, "passed": False, "success": False, "failed": True, "error": True, "crashed": True}
_PADDING = re.compile(r" +(?='\))|(?<=') +")
_SPREADSHEET_DAY = re.compile(r"[3-6]\d{4}(?:\.\d+)?")
_SPREADSHEET_EPOCH = 25569
"""1970-01-01, as a spreadsheet counts days."""
_OPEN_RUNS = 20_000
"""How far apart the lines of one run may lie. Without a bound, a large file could not be streamed."""


@dataclass(slots=True)
class _Draft:
    key: str
    facts: dict[str, Any]
    results: dict[tuple[str, str], Result] = field(default_factory=dict)

    def run(self) -> Run:
        return Run(tuple(self.results.values()), **self.facts)


def runs_from(rows: Iterable[tuple[int, Row]], document: Document) -> Iterator[Run]:
    """A row that cannot be read is named and left out; a file with no other row is an error."""
    drafts: deque[_Draft] = deque()
    open_drafts: dict[str, _Draft] = {}
    strangers: set[str] = set()
    for line, row in rows:
        try:
            facts = {key: value for key, value in row.items() if key not in _RESULT_FIELDS and value is not None}
            result = _result(row, line)
            key = repr(facts["run"] if "run" in facts else sorted(facts.items()))
            if not key.isascii() or " ')" in key or "' " in key:  # Padding and accents must not split a run.
                key = _PADDING.sub("", unicodedata.normalize("NFC", key))
            draft = open_drafts.get(key)
            if draft is None or (result and (result.metric, result.unit) in draft.results):
                draft = open_drafts[key] = _Draft(key, _run_facts(facts, line))
                drafts.append(draft)
            elif "run" in facts and _identity(draft.facts) != _identity(other := _run_facts(facts, line)):
                draft = open_drafts[key] = _Draft(key, other)
                drafts.append(draft)
        except (ValueError, TypeError, OverflowError) as error:
            document.warn(f"{error}. This line is left out.", line)
            continue
        if result:
            draft.results[result.metric, result.unit] = result
        for name in facts.keys() - _RUN_FIELDS - strangers:
            strangers.add(name)
            if param_key(name) not in SHARED_PARAMS and not name.startswith(("params.", "env.")):
                document.warn(f"{name} is kept in env. If it defines the work, call it params.{name}.", line)
        if len(drafts) > _OPEN_RUNS:
            oldest = drafts.popleft()
            if open_drafts.get(oldest.key) is oldest:
                del open_drafts[oldest.key]
            yield oldest.run()
    if not drafts and document.warnings:
        first = document.warnings[0]
        raise ReadError(first.message.replace("This line is left out", "Mend it and ingest again"), first.line)
    yield from (draft.run() for draft in drafts)


def _identity(facts: Row) -> list[object]:
    return [facts[name] for name in ("benchmark", "backend", "params", "hardware", "commit")]


def _run_facts(row: Row, line: int) -> dict[str, Any]:
    benchmark = _text(row, "benchmark")
    if not benchmark:
        raise ValueError("benchmark is missing")
    params, env = dict(_mapping(row, "params")), dict(_mapping(row, "env"))
    for name in row.keys() - _RUN_FIELDS:
        if name.startswith("params.") or param_key(name) in SHARED_PARAMS:
            params[name.removeprefix("params.")] = row[name]
        else:
            env[name.removeprefix("env.")] = row[name]
    status = _text(row, "status").lower() or "ok"
    if status not in _STATUSES:
        raise ValueError(f"status is {_quoted(status)}, not ok or failed")
    id = _text(row, "run")
    return {
        "benchmark": benchmark,
        "backend": _text(row, "backend"),
        "params": params,
        "hardware": _text(row, "hardware") or None,
        "commit": _commit(row),
        "time": _time(_text(row, "time")),
        "env": env,
        "failure": (_text(row, "failure") or "marked as failed") if _STATUSES[status] else None,
        "line": line,
        "failure_line": _count(row, "failure_line") if "source" in row else None,
        "dirty": "unknown" if row.get("dirty") is True else _text(row, "dirty") or None,
        "excluded": _text(row, "excluded") or None,
        "origins": {key: Origin(name) for key, name in _mapping(row, "origins").items()},
        "id": id if RUN_ID.fullmatch(id) else "",
        "exported_from": _text(row, "source") or None,
    }


def _commit(row: Row) -> Commit | None:
    if not (name := _text(row, "commit")):
        return None
    parents = row.get("commit_parents", ())
    return Commit(
        name,
        _time(_text(row, "commit_time")),
        _text(row, "commit_subject"),
        tuple(parents.split() if isinstance(parents, str) else map(str, parents)),
        _text(row, "commit_tag"),
    )


def _result(row: Row, line: int) -> Result | None:
    metric, value = _text(row, "metric"), row.get("value")
    samples, warmup = _numbers(row, "samples"), _count(row, "warmup") or 0
    if not metric:
        if value is None and not samples and _STATUSES.get(_text(row, "status").lower()):
            return None
        raise ValueError("metric is missing")
    unit, factor = base_unit(_text(row, "unit"))
    if value is None and len(samples) <= warmup:
        raise ValueError("it needs a value, or samples beyond the warm-up")
    number = reduce(samples[warmup:], default_reduction(metric)) if value is None else _number(value, "value")
    better = (_text(row, "better").lower() or None) if "better" in row else metrics.direction(metric)
    if better not in ("higher", "lower", None):
        raise ValueError(f"better is {_quoted(better)}, not higher or lower")
    resolution = row.get("resolution", resolution_of(value) if isinstance(value, str) else None)
    steps, exported = _numbers(row, "steps"), bool(row.get("source"))
    sample_lines = [int(number) for number in _numbers(row, "sample_lines")] if exported else ()
    return Result(
        metric,
        scaled(number, factor),
        unit,
        better,  # type: ignore[arg-type]
        _text(row, "label") or metric,
        scaled(abs(_number(resolution, "resolution")), factor) if resolution else 0.0,
        converted(samples, factor),
        steps if len(steps) == len(samples) else (),
        array("I", sample_lines) if samples and len(sample_lines) == len(samples) else (),
        min(warmup, len(samples)),
        _count(row, "line") if exported else line,
        row.get("independent") is True,
        row.get("derived") is True,
        row.get("exact", metrics.is_exact(metric)) is True,
    )


@lru_cache(maxsize=256)
def _time(text: str) -> float | None:
    if _SPREADSHEET_DAY.fullmatch(text):
        return round((float(text) - _SPREADSHEET_EPOCH) * 86400)
    return parse_time(text) if text else None


def _text(row: Row, name: str) -> str:
    value = row.get(name)
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, dict | list):
        raise ValueError(f"{name} is a list or a mapping, not text")
    return "" if value is None or value is False else str(value)


def _mapping(row: Row, name: str) -> Row:
    value = row.get(name) or {}
    if not isinstance(value, dict):
        raise ValueError(f'{name} is not a mapping, such as {{"batch_size": 8}}')
    return value


def _number(value: object, name: str) -> float:
    number = number_or_none(value)
    if number is None:
        raise ValueError(f"{name} is {_quoted(value)}, not a number")
    return number


def _numbers(row: Row, name: str) -> "array[float]":
    values = row.get(name) or []
    if not isinstance(values, list):
        raise ValueError(f"{name} is not a list of numbers")
    try:
        return array("d", values)
    except TypeError:
        return array("d", [_number(value, f"one of the {name}") for value in values])


def _count(row: Row, name: str) -> int | None:
    if row.get(name) is None:
        return None
    number = _number(row[name], name)
    if not 0 <= number < 2**31:
        raise ValueError(f"{name} is {_quoted(row[name])}, not a count")
    return int(number)


def _quoted(value: object) -> str:
    return shorten(repr(value), 60)
