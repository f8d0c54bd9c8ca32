"""Google Benchmark's JSON, from `--benchmark_out` or `--benchmark_format=json`."""

import re
from collections.abc import Iterator
from typing import Any

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.gbench.context import GbenchContext
from perfdb.ingest.formats.general.gbench.rows import AGGREGATE, GbenchRow, as_shown, figure_of, runs_of
from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.ingest.structured.json_fields import object_in, objects_in, text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.structured.json_objects import objects_by_line
from perfdb.ingest.structured.load import load_json
from perfdb.ingest.text.failures import CUT_OFF
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run
from perfdb.terms.times import time_or_none

_AMID_OUTPUT = re.compile(r'(?m)^\{\n  "context": \{$')
_CONTEXT = re.compile(r'(?ms)^  "context": (\{$.{0,20000}?^  \})')
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}
_UNSTEADY = ("date", "mhz_per_cpu", "json_schema_version")


def _recognise(document: Document) -> bool:
    return document.mentions('"context"', '"benchmarks"', '"real_time"') and (
        document.opening.startswith("{") or bool(_AMID_OUTPUT.search(document.sample))
    )


def _parse(document: Document) -> Iterator[Run]:
    places = JsonPlaces(document.text)
    for report, is_whole in _reports(document):
        places.next("benchmarks")
        items = objects_in(report.get("benchmarks"))
        rows = [_row(item, places.next("name")) for item in items]
        if rows and not is_whole and _awaits_repetitions(items[-1]):
            rows[-1].failure = CUT_OFF
        kept = [row for row, item in zip(rows, items, strict=True) if row.name and item.get("skipped") is not True]
        yield from runs_of(kept, _context(object_in(report.get("context"))))


def _reports(document: Document) -> list[tuple[dict[str, Any], bool]]:
    """(report, whether it is whole). A file may hold several amid other output, and a crash leaves one unclosed."""
    try:
        return [(object_in(document.json), True)]
    except ReadError as error:
        found = [value for _, value in objects_by_line(document)]
        reports = [(value, True) for value in found if "benchmarks" in value]
        if rows := [value for value in found if {"name", "real_time"} <= value.keys()]:
            # Among several reports, nothing says whose the loose rows are.
            context = _CONTEXT.findall(document.text)
            fields = load_json(context[0]) if len(context) == 1 else {}
            reports.append(({"context": fields, "benchmarks": rows}, False))
        if not reports:
            raise error from None
        return reports


def _awaits_repetitions(item: dict[str, Any]) -> bool:
    done = (number_or_none(item.get("repetition_index")) or 0) + 1
    return item.get("run_type") == "iteration" and done < (number_or_none(item.get("repetitions")) or 0)


def _context(fields: dict[str, Any]) -> GbenchContext:
    sizes = [number_or_none(cache.get("size")) or 0 for cache in objects_in(fields.get("caches"))]
    threads = fields.get("num_cpus")
    env = notes_in({"host" if key == "host_name" else key: fields[key] for key in fields if key not in _UNSTEADY})
    return GbenchContext(
        time_or_none(fields.get("date")), threads if isinstance(threads, int) else 0, max([0, *sizes]), env
    )


def _row(item: dict[str, Any], line: int) -> GbenchRow:
    name, aggregate = text_in(item.get("name")), text_in(item.get("aggregate_name"))
    if item.get("run_type") != "iteration" and not aggregate and (suffixed := AGGREGATE.fullmatch(name)):
        name, aggregate = suffixed[1], suffixed[2]
    if item.get("run_type") == "aggregate" and not aggregate:
        aggregate = "custom"
    row = GbenchRow(
        text_in(item.get("run_name")) or name.removesuffix(f"_{aggregate}" if aggregate else ""), line, aggregate
    )
    if item.get("error_occurred") is True:
        row.failure = f"error: {text_in(item.get('error_message'))}"
        return row
    unit = text_in(item.get("time_unit"))
    for key, cell in item.items():
        if isinstance(cell, str) or key in _BOOKKEEPING or (value := number_or_none(cell)) is None:
            continue
        row.figures.append(figure_of(key, value, unit, line))
        if key == "real_time":
            row.shown_time = as_shown(value)
    return row


FORMAT = Format(
    name="gbench-json",
    summary="Google Benchmark JSON: real and CPU time, rates and counters, with repetitions as samples",
    recognise=_recognise,
    parse=_parse,
)
