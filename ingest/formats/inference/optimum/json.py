"""optimum-benchmark's `benchmark.json`, and its half `benchmark_report.json`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.optimum.config import MEMORY_METRICS, metric_in, with_config
from perfdb.ingest.formats.inference.statistics import statistic_name
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import numbers_in, object_in, text_in
from perfdb.ingest.structured.json_objects import has_keys
from perfdb.ingest.structured.load import load_json
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Better, Origin, Result, Run

_MEASURES = {
    "latency": {"mean": "latency", **{key: statistic_name("latency", key) for key in ("p50", "p90", "p95", "p99")}},
    "throughput": {"value": "throughput"},
    "memory": MEMORY_METRICS,
    "energy": {"total": "energy", "cpu": "cpu_energy", "gpu": "gpu_energy", "ram": "ram_energy"},
    "efficiency": {"value": "efficiency"},
}
_CONFIGS = ("benchmark_config.json", "experiment_config.json")


def _parse(document: Document) -> Iterator[Run]:
    report = object_in(document.json, "report") or object_in(document.json)
    results = [found for part in report for found in _results(document, part, object_in(report, part))]
    if not results:
        return
    config, run = object_in(document.json, "config"), Run(results, line=1)
    run = (
        with_config(run, config, Origin.FILE)
        if config
        else with_config(run, _config_beside(document), Origin.SIDE_FILE)
    )
    # The whole and its half are one run. Unrounded times name it, where there are any.
    times = [found.value for found in results if found.unit == "s"]
    yield replace(run, key=f"optimum-benchmark {run.benchmark} {times}" if times else None)


def _results(document: Document, part: str, slots: Mapping[str, Any]) -> Iterator[Result]:
    start = document.line_of(f'"{part}": {{') or 1
    for slot, measures in _MEASURES.items():
        fields = object_in(slots, slot)
        unit, samples = text_in(fields.get("unit")), numbers_in(fields.get("values"))
        better: Better = "higher" if slot in ("throughput", "efficiency") else "lower"
        for field, measure in measures.items():
            # One reading has no percentiles, and a device that is absent uses no energy.
            is_idle = (field.startswith("p") and len(samples) == 1) or (slot == "energy" and not fields.get(field))
            if (value := number_or_none(fields.get(field))) is None or is_idle:
                continue
            line = document.line_of(f'"{field}"', document.line_of(f'"{slot}"', start) or start)
            yield result(
                metric_in(part, measure),
                value,
                unit,
                label=f"{part} {slot} {field}",
                line=line,
                better=better,
                samples=samples if field == "mean" else (),
            )


def _config_beside(document: Document) -> dict[str, Any]:
    for name, keys in (*((name, ()) for name in _CONFIGS), ("benchmark.json", ("config",))):
        if (text := document.side_files.read(name)) is not None:
            try:
                return object_in(load_json(text), *keys)
            except ReadError:
                document.warn(f"{name} beside it is not valid JSON, so model and hardware are unknown.")
    return {}


def _recognise(document: Document) -> bool:
    return document.opening.startswith("{") and has_keys(document, "latency", "throughput", "efficiency", "unit")


FORMAT = Format("optimum-json", "optimum-benchmark: benchmark.json or benchmark_report.json", _recognise, _parse)
