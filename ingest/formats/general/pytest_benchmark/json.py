"""pytest-benchmark's JSON, from `--benchmark-json` or a saved run."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.ingest.identity import derived_id
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import list_in, numbers_in, object_in, objects_in, text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Commit, Origin, Param, Result, Run
from perfdb.terms.hardware import device_class, is_class
from perfdb.terms.times import time_or_none

STATISTICS = {"median": "latency", "mean": "latency_mean", "min": "latency_min"}
_DEVICE_KEYS = ("gpu", "gpu_name", "device", "device_name", "accelerator")
_LONGEST_PARAM = 60


def python_param(version: str, implementation: str) -> dict[str, str]:
    """The Python version as a param, since one commit is often measured under several."""
    python = ".".join(version.split(".")[:2])
    return {"python": python if implementation in ("", "CPython") else f"{implementation.lower()}{python}"}


def _parse(document: Document) -> Iterator[Run]:
    report = object_in(document.json)
    session = _session(report)
    tests = objects_in(report.get("benchmarks"))
    names = [_name_and_params(test) for test in tests]
    repeats = Counter(map(repr, names))
    places = JsonPlaces(document.text)
    for test, (name, params) in zip(tests, names, strict=True):
        full_name, stats = _full_name(test), object_in(test.get("stats"))
        line = places.next("fullname")
        if repeats[repr((name, params))] > 1:
            name, params = full_name, {}
        notes = notes_in({"group": test.get("group"), **_extra_info(test)})
        device = _accelerator(notes)
        yield replace(
            session,
            results=list(_results(stats, line)),
            benchmark=name,
            params={**session.params, **params},
            hardware=device or session.hardware,
            origins={} if device else session.origins,
            env={**notes, **session.env},
            line=line,
            # A session that is both saved and exported is stamped twice, so its figures name it instead.
            key=f"pytest-benchmark {full_name} {[stats.get(name) for name in ('min', 'mean', 'stddev', 'rounds')]}"
            f" {session.commit and session.commit.name} {session.env.get('host')}",
        )


def _extra_info(test: dict[str, Any]) -> dict[str, Any]:
    """A test's own notes. Its numbers are as often measured as set, so they go under `noted_`, apart from settings."""
    notes = object_in(test.get("extra_info"))
    return {f"noted_{key}" if type(value) in (int, float) else key: value for key, value in notes.items()}


def _results(stats: dict[str, Any], line: int) -> Iterator[Result]:
    rounds = numbers_in(stats.get("data"))
    if len(rounds) != len(list_in(stats.get("data"))):
        rounds = []  # Shortened by hand, so no fair sample of the rounds.
    for label, metric in STATISTICS.items():
        if (value := number_or_none(stats.get(label))) is not None:
            yield result(metric, value, "s", label=label, line=line, samples=rounds if label == "median" else ())


def _session(report: dict[str, Any]) -> Run:
    machine, source = object_in(report.get("machine_info")), object_in(report.get("commit_info"))
    cpu = object_in(machine.get("cpu"))
    model, host = text_in(cpu.get("brand_raw") or cpu.get("brand")), text_in(machine.get("node"))
    model = "" if model == "unknown" else model
    version, implementation = text_in(machine.get("python_version")), text_in(machine.get("python_implementation"))
    params = python_param(version, implementation)
    env = {
        "host": host,
        "python": version,
        "os": text_in(machine.get("system")),
        "branch": text_in(source.get("branch")),
    }
    name, stamp = text_in(source.get("id")), text_in(report.get("datetime"))
    return Run(
        backend="python",
        params=params if model else {**params, "machine": host},
        hardware=model or "CPU",
        origins={} if model else {"hardware": Origin.INFERRED},
        commit=None if name in ("", "unversioned", "unknown") else Commit(name, time_or_none(source.get("time"))),
        # The file does not say what had changed, so each session counts as a state of its own.
        dirty=derived_id(name, stamp) if source.get("dirty") is True else None,
        time=time_or_none(stamp),
        env={key: value for key, value in env.items() if value not in ("", "(unknown)")},
    )


def _full_name(test: dict[str, Any]) -> str:
    return text_in(test.get("fullname") or test.get("name"))


def _name_and_params(test: dict[str, Any]) -> tuple[str, dict[str, Param]]:
    """Params that are not short, plain values leave the test's id, in brackets, to tell its cases apart."""
    name, suffix = _full_name(test), f"[{text_in(test.get('param'))}]"
    params = {key: "None" if value is None else text_in(value) for key, value in object_in(test.get("params")).items()}
    is_plain = all(0 < len(text) <= _LONGEST_PARAM and "UNSERIALIZABLE" not in text for text in params.values())
    return (name.removesuffix(suffix), dict(params)) if params and is_plain and name.endswith(suffix) else (name, {})


def _accelerator(notes: dict[str, str]) -> str | None:
    named = (notes[key] for key in _DEVICE_KEYS if key in notes)
    return next((name for name in named if device_class(name) and not is_class(name.upper())), None)


FORMAT = Format(
    name="pytest-benchmark",
    summary="pytest-benchmark JSON: the median, mean and least time of a call, with its commit",
    recognise=lambda document: document.opening.startswith("{") and document.mentions('"machine_info"', '"benchmarks"'),
    parse=_parse,
)
