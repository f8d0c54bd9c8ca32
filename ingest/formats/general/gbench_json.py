"""Google Benchmark's JSON, from `--benchmark_out` or `--benchmark_format=json`."""

from collections.abc import Iterator
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.gbench_rows import AGGREGATE, Context, Row, counter, runs_of
from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.ingest.json_fields import object_in, objects_in, text_in
from perfdb.ingest.json_places import JsonPlaces
from perfdb.ingest.numbers import number_or_none
from perfdb.ingest.results import result
from perfdb.records import Run
from perfdb.times import time_or_none

_TIMES = {"real_time": "latency", "cpu_time": "cpu_time"}
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}
_UNSTEADY = ("date", "mhz_per_cpu", "json_schema_version")


def _parse(document: Document) -> Iterator[Run]:
    report, places = object_in(document.json), JsonPlaces(document.text)
    places.next("benchmarks")
    items = objects_in(report.get("benchmarks"))
    rows = [_row(item, places.next("name")) for item in items]
    kept = [row for row, item in zip(rows, items, strict=True) if row.name and item.get("skipped") is not True]
    return runs_of(kept, _context(object_in(report.get("context"))))


def _context(fields: dict[str, Any]) -> Context:
    sizes = [number_or_none(cache.get("size")) or 0 for cache in objects_in(fields.get("caches"))]
    threads = fields.get("num_cpus")
    env = notes_in({"host" if key == "host_name" else key: fields[key] for key in fields if key not in _UNSTEADY})
    return Context(time_or_none(fields.get("date")), threads if isinstance(threads, int) else 0, max([0, *sizes]), env)


def _row(item: dict[str, Any], line: int) -> Row:
    name, aggregate = text_in(item.get("name")), text_in(item.get("aggregate_name"))
    if item.get("run_type") != "iteration" and not aggregate and (suffixed := AGGREGATE.fullmatch(name)):
        name, aggregate = suffixed[1], suffixed[2]
    if item.get("run_type") == "aggregate" and not aggregate:
        aggregate = "custom"
    row = Row(text_in(item.get("run_name")) or name.removesuffix(f"_{aggregate}" if aggregate else ""), line, aggregate)
    if item.get("error_occurred") is True:
        row.error = text_in(item.get("error_message"))
        return row
    unit = text_in(item.get("time_unit")) or "ns"
    for key, cell in item.items():
        if isinstance(cell, str) or key in _BOOKKEEPING or (value := number_or_none(cell)) is None:
            continue
        row.figures.append(
            result(_TIMES[key], value, unit, label=key, line=line) if key in _TIMES else counter(key, value, line)
        )
        if key == "real_time":
            row.shown_time = round(value, sum(value < limit for limit in (1, 10, 100)))
    return row


FORMAT = Format(
    name="gbench-json",
    summary="Google Benchmark JSON: real and CPU time, rates and counters, with repetitions as samples",
    recognise=lambda document: (
        document.opening.startswith("{") and document.mentions('"context"', '"benchmarks"', '"real_time"')
    ),
    parse=_parse,
)
