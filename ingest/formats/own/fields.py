"""The fields of one row, as a run and a result. docs/own-format.md describes them."""

import math
import re
import unicodedata
from array import array
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, cast

from perfdb.git import UNKNOWN_CHANGES
from perfdb.ingest.results import Reduction, converted, default_reduction, reduce
from perfdb.ingest.text.numbers import number_or_none, resolution_of
from perfdb.memory.long_arrays import LongArray, lengthened
from perfdb.records import Better, Commit, Origin, Result, Run
from perfdb.safety.credentials import masked
from perfdb.safety.text import plain, shorten
from perfdb.terms import metrics
from perfdb.terms.hardware import find_device
from perfdb.terms.params import SHARED_PARAMS, param_key
from perfdb.terms.times import parse_time
from perfdb.terms.units import base_unit, scaled

Row = Mapping[str, Any]

RUN_ID = re.compile(r"[0-9a-f]{16}")
RESULT_FIELDS = frozenset(
    "metric label value unit better samples steps sample_lines warmup line resolution independent derived exact".split()  # noqa: SIM905
)
RUN_FIELDS = frozenset(
    "run benchmark backend params hardware commit time status env source failure failure_line dirty excluded "  # noqa: SIM905
    "origins commit_time commit_subject commit_parents commit_tag".split()
)
HARDWARE_SPELLINGS = ("device", "gpu", "accelerator", "hw")
"""Such a field is the hardware where it names a model, and not `cuda:0`."""
_STATUSES = {
    **dict.fromkeys(("ok", "pass", "passed", "success"), False),
    **dict.fromkeys(("failed", "fail", "error", "crashed", "timeout", "oom"), True),
}
"""Whether each means a failure."""
_YES, _NO = ("true", "yes", "1"), ("false", "no", "0", "")
_SPREADSHEET_DAY = re.compile(r"[3-6]\d{4}(?:\.\d+)?")
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 30)
_USUAL_FIELDS = frozenset(
    ("benchmark", "backend", "params", "hardware", "commit", "time", "metric", "value", "unit", "samples", "warmup")
)
AN_ANSWER = "it is an answer that perfdb printed, and holds no runs of its own. `perfdb export` prints runs."
_OF_A_SERIES = frozenset(("benchmark", "backend", "params", "hardware", "metric", "unit"))


def is_answer(fields: Collection[str]) -> bool:
    """Whether these are the fields of `list`, `history`, `matrix` or `show`, whose values repeat stored runs."""
    marks = ({"better", "runs"}, {"gain", "out_of_memory"}, {"origins", "text"})
    return any(_OF_A_SERIES.union(mark).issubset(fields) for mark in marks)


def records_in_row(row: Row, line: int, results: list[Result]) -> tuple[Run, Result | None]:
    """A row's run, holding `results`, and its result unless it failed with none. Raises ValueError with the reason."""
    try:
        result, factor = _result_in(row, line)
        if _USUAL_FIELDS.issuperset(row):
            return _run_in(row, line, results), result
        result = result and _with_further_marks(result, row, factor)
        return _with_further_fields(_run_in(row, line, results), row), result
    except TypeError:
        # The caches refuse a list or a mapping. This says so in plain words.
        for name in ("metric", "unit", "benchmark", "commit", "time", "backend", "hardware"):
            _text(row.get(name))
        raise


def _run_in(row: Row, line: int, results: list[Result]) -> Run:
    get = row.get
    benchmark, backend, hardware = _names(get("benchmark"), get("backend"), get("hardware"))
    commit, time = _dates(get("commit"), get("time"))
    params = _mapping(row, "params") if "params" in row else {}
    return Run(results, benchmark, backend, params, hardware, commit, time, {}, None, line)


@lru_cache(maxsize=16384, typed=True)
def _names(benchmark: object, backend: object, hardware: object) -> tuple[str, str, str | None]:
    if not _text(benchmark):
        raise ValueError("benchmark is missing")
    return _text(benchmark), _text(backend), _text(hardware) or None


@lru_cache(maxsize=256, typed=True)
def _dates(commit: object, time: object) -> tuple[Commit | None, float | None]:
    return _commit(name) if (name := _text(commit)) else None, _time(_text(time))


def _with_further_fields(run: Run, row: Row) -> Run:
    get, params, env = row.get, dict(run.params), dict(_mapping(row, "env"))
    for name in sorted(row.keys() - RUN_FIELDS - RESULT_FIELDS):
        if name.startswith("params.") or param_key(name) in SHARED_PARAMS:
            params[name.removeprefix("params.")] = row[name]
        else:
            env[name.removeprefix("env.")] = row[name]
    device = next((text for text in map(get, HARDWARE_SPELLINGS) if type(text) is str and find_device(text)), None)
    failed, id, parents = _has_failed(row), _text(get("run")), get("commit_parents") or ""
    if not isinstance(parents, str | list):
        raise ValueError("commit_parents is not a list of hashes")
    facts = [_text(get(name)) for name in ("commit_time", "commit_subject", "commit_tag")]
    parents = tuple(parents.split() if isinstance(parents, str) else map(str, parents))
    return run.but(
        params=params,
        env=env,
        hardware=run.hardware or device,
        commit=run.commit and _commit(run.commit.name, *facts, parents),
        failure=(_text(get("failure")) or "marked as failed") if failed else None,
        failure_line=_count(row, "failure_line") if get("source") else run.line if failed else None,
        dirty=_mark(get("dirty"), UNKNOWN_CHANGES),
        excluded=_mark(get("excluded"), "marked as excluded"),
        origins={key: Origin(name) for key, name in _mapping(row, "origins").items()},
        id=id if RUN_ID.fullmatch(id) else "",
        exported_from=_text(get("source")) or None,
    )


def _has_failed(row: Row) -> bool:
    """With no status, a reason for a failure says enough."""
    status = row.get("status")
    if status in (None, ""):
        return _mark(row.get("failure"), "failed") is not None
    if (failed := _STATUSES.get(_text(status).lower())) is None:
        raise ValueError(f"status is {_quoted(status)}, not ok or failed")
    return failed


def _mark(value: object, if_bare: str) -> str | None:
    """A field that holds a reason, or only a yes or a no."""
    if not value:
        return None
    text = _text(value)
    return None if text.lower() in _NO else if_bare if text.lower() in _YES else text


def _result_in(row: Row, line: int) -> tuple[Result | None, float]:
    """With the factor from the row's unit to the stored one."""
    get = row.get
    metric, value = _text(get("metric")), get("value")
    samples, warmup = _numbers(row, "samples"), (_count(row, "warmup") or 0) if "warmup" in row else 0
    if not metric:
        if value is None and not samples and _has_failed(row):
            return None, 1
        raise ValueError("metric is missing")
    unit, factor, better, exact, reduction = _meaning(metric, get("unit"))
    if value is not None:
        number = value if type(value) is float else _number(value, "value")
    elif len(samples) > warmup:
        number = reduce(samples, reduction, warmup)
    else:
        raise ValueError("it needs a value, or samples beyond the warm-up")
    resolution = resolution_of(value) if isinstance(value, str) else 0.0
    if factor != 1:
        number, resolution, samples = scaled(number, factor), scaled(resolution, factor), converted(samples, factor)
    warmup = warmup and min(warmup, len(samples))
    result = Result(metric, number, unit, better, metric, resolution, samples, (), (), warmup, line, exact=exact)
    return result, factor


def _with_further_marks(result: Result, row: Row, factor: float) -> Result:
    get, count = row.get, len(result.samples)
    better = (_text(get("better")).lower() or None) if "better" in row else result.better
    if better not in ("higher", "lower", None):
        raise ValueError(f"better is {_quoted(better)}, not higher or lower")
    steps, exported = _numbers(row, "steps"), bool(get("source"))
    sample_lines = _numbers(row, "sample_lines") if exported else ()
    if sample_lines and not 0 <= min(sample_lines) <= max(sample_lines) < 2**31:
        raise ValueError("sample_lines is not a list of line numbers")
    given = get("resolution")
    resolution = result.resolution if given is None else scaled(abs(_number(given, "resolution")), factor)
    if not math.isfinite(resolution):
        raise ValueError(f"resolution is {_quoted(given)}, not a finite number")
    return replace(
        result,
        better=cast(Better | None, better),
        label=_text(get("label")) or result.metric,
        resolution=resolution,
        steps=steps if len(steps) == count else (),
        sample_lines=lengthened(array("I", map(int, sample_lines))) if count and len(sample_lines) == count else (),
        line=_count(row, "line") if exported else result.line,
        independent=_is_yes(get("independent")),
        derived=_is_yes(get("derived")),
        exact=_is_yes(get("exact", result.exact)),
    )


@lru_cache(maxsize=4096, typed=True)
def _meaning(metric: str, unit: object) -> tuple[str, float, Better | None, bool, Reduction]:
    if not plain(metric).strip():
        raise ValueError("metric is missing")
    stored, factor = base_unit(_text(unit))
    return stored, factor, metrics.direction(metric, stored), metrics.is_exact(metric), default_reduction(metric)


@lru_cache(maxsize=256)
def _commit(name: str, time: str = "", subject: str = "", tag: str = "", parents: tuple[str, ...] = ()) -> Commit:
    return Commit(name, _time(time), subject, parents, tag)


@lru_cache(maxsize=256)
def _time(text: str) -> float | None:
    if _SPREADSHEET_DAY.fullmatch(text):
        return parse_time(_SPREADSHEET_DAY_ZERO + timedelta(seconds=round(float(text) * 86400)))
    return parse_time(text) if text else None


def _text(value: object) -> str:
    if type(value) is str:
        return value.strip() if value.isascii() else unicodedata.normalize("NFC", value.strip())
    if isinstance(value, (dict, list)):
        raise ValueError(f"{_quoted(value)} stands where a name is expected")
    return "" if value is None or value is False else str(value)


def _is_yes(value: object) -> bool:
    return bool(value) and _text(value).lower() in _YES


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


def _numbers(row: Row, name: str) -> Sequence[float]:
    if not (values := row.get(name)):
        return ()
    if type(values) is not list:
        if isinstance(values, array | LongArray):
            return values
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
    return shorten(masked(repr(value)), 60)
