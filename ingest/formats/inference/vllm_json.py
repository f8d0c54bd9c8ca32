"""The result files of vLLM's serve, latency and throughput benchmarks, and of SGLang's bench_serving."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.statistics import statistic_name
from perfdb.ingest.formats.inference.vllm_fields import figure_of, run_of, with_warning
from perfdb.ingest.results import converted, result
from perfdb.ingest.structured.json_fields import numbers_in, object_in, text_in
from perfdb.ingest.structured.json_objects import has_keys, objects_by_line
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Commit, Result, Run
from perfdb.terms.times import time_or_none

_SCENARIOS = {
    "serve": ("completed", "request_throughput"),
    "latency": ("avg_latency", "latencies", "percentiles"),
    "throughput": ("num_requests", "requests_per_second", "tokens_per_second"),
}
_HARDWARE_KEYS = ("hardware", "gpu", "gpu_type", "gpu_name", "accelerator")
_SERVER_KEYS = ("model_path", "tp_size", "dtype", "quantization")
_NOT_WORK = re.compile(
    r"version|date|time|host|node|image|url|commit|sha|uuid|note|comment|(?:^|_)(?:id|run|job)(?:_|$)"
)
_PRIVATE = re.compile(r"user|author|mail|key|token$|secret|password")
_READ_ELSEWHERE = ("framework", "tp", "tensor_parallel_size", "model", "dtype", *_HARDWARE_KEYS)


def _parse(document: Document) -> Iterator[Run]:
    for line, fields in objects_by_line(document):
        scenario = next((name for name, keys in _SCENARIOS.items() if all(key in fields for key in keys)), None)
        if scenario:
            results = _latencies(fields, line) if scenario == "latency" else _figures(fields, line)
            results = [replace(found, line=_line_of(document, found.label, line)) for found in results]
            facts = {key: text for key, value in fields.items() if (text := text_in(value))}
            # SGLang records what its server was started with.
            server = object_in(fields, "server_info")
            facts = {key: text_in(server.get(key)) for key in _SERVER_KEYS if server.get(key)} | facts
            run = replace(
                run_of(scenario, facts, results, line), time=time_or_none(facts.get("date", "").replace("-", ""))
            )
            yield with_warning(_in_sweep(_with_metadata(run, facts), fields), document)


def _line_of(document: Document, label: str, start: int) -> int:
    return document.line_of(f'"{label.removeprefix("percentile ")}"', start) or start


def _figures(fields: Mapping[str, Any], line: int) -> list[Result]:
    results: dict[str, Result] = {}
    for key, printed in fields.items():
        if (figure := figure_of(key)) and (value := number_or_none(printed)) is not None:
            found = result(figure.metric, value, figure.unit, label=key, line=line, better=figure.better)
            # A 50th percentile that was asked for repeats the median.
            results.setdefault(figure.metric, replace(found, samples=converted(_detail(fields, figure.metric), 1)))
    return list(results.values())


def _detail(fields: Mapping[str, Any], metric: str) -> list[float]:
    """The readings behind a mean, which are in seconds. A request that failed has a first token at 0."""
    if metric == "ttft_mean":
        return list(filter(None, numbers_in(fields.get("ttfts"))))
    if metric == "itl_mean" and isinstance(fields.get("itls"), list):
        return [gap for gaps in fields["itls"] for gap in numbers_in(gaps)]
    return []


def _latencies(fields: Mapping[str, Any], line: int) -> list[Result]:
    mean, samples = number_or_none(fields["avg_latency"]), numbers_in(fields["latencies"])
    results = [] if mean is None else [result("latency", mean, "s", label="avg_latency", line=line, samples=samples)]
    for rank, printed in object_in(fields, "percentiles").items():
        if (value := number_or_none(printed)) is not None and number_or_none(rank):
            results.append(result(statistic_name("latency", rank), value, "s", label=f"percentile {rank}", line=line))
    return results


def _with_metadata(run: Run, facts: Mapping[str, str]) -> Run:
    """The tool writes the user's `--metadata` between these two keys of its own."""
    if "request_rate" not in facts:
        return run
    before = takewhile(lambda key: key != "request_rate", facts)
    keys = [key for key in list(dropwhile(lambda key: key != "num_prompts", before))[1:] if not _PRIVATE.search(key)]
    described = {key: facts[key] for key in keys if _NOT_WORK.search(key)}
    swept = {key: facts[key] for key in keys if key not in described and key not in _READ_ELSEWHERE}
    return replace(
        run,
        params={**run.params, **swept},
        env={**run.env, **described},
        hardware=next((facts[key] for key in _HARDWARE_KEYS if key in keys and not facts[key].isdigit()), None),
        commit=Commit(facts["commit"]) if "commit" in keys else None,
    )


def _in_sweep(run: Run, fields: Mapping[str, Any]) -> Run:
    """`vllm bench sweep` appends the settings that it varied, and repeats every run in a `summary.json`."""
    if "run_number" not in fields or not fields.get("duration"):
        return run
    keys = list(dropwhile(lambda key: key != "run_number", fields))[1:]
    swept = {
        key.replace("-", "_"): text_in(fields[key]) or json.dumps(fields[key], sort_keys=True)
        for key in keys
        if not _PRIVATE.search(key) and not key.startswith("_")
    }
    return replace(run, params={**run.params, **swept}, key=f"vllm sweep {run.time} {fields['duration']}")


def _recognise(document: Document) -> bool:
    """A `.pytorch.json` repeats the file beside it."""
    is_copy = document.path.name.endswith(".pytorch.json")
    return not is_copy and any(has_keys(document, *keys) for keys in _SCENARIOS.values())


FORMAT = Format("vllm-json", "vLLM bench serve, latency and throughput: JSON results", _recognise, _parse)
