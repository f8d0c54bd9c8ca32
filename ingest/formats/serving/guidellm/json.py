"""GuideLLM's report as JSON or YAML, from version 0.2 on."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.serving.guidellm.load import MEASURES, Load, runs_of
from perfdb.ingest.structured.json_fields import object_in, objects_in, text_in
from perfdb.ingest.structured.nested import is_json, is_yaml
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run


def strategy_of(fields: Mapping[str, Any]) -> str:
    """A strategy's settings as the console spells them."""
    amount = text_in(fields.get("streams") or fields.get("rate"))
    return text_in(fields.get("type_")) + (f"@{amount}" if amount else "")


def _parse(document: Document) -> Iterator[Run]:
    whole = object_in(document.yaml if is_yaml(document) else document.json)
    call = object_in(whole, "config") or object_in(whole, "args")
    loads, line = [], 1
    for fields in objects_in(whole.get("benchmarks")):
        start = document.line_of("generative_benchmark", line) or line
        loads.append(_load(fields, call, start, document))
        line = start + 1 if document.line_of("generative_benchmark", start + 1) else start
    return runs_of(loads, document)


def _load(fields: Mapping[str, Any], call: Mapping[str, Any], line: int, document: Document) -> Load:
    settings, metrics = object_in(fields, "config") or object_in(fields, "args"), object_in(fields, "metrics")
    about = json.dumps([settings, fields.get("worker"), fields.get("request_loader"), call], default=str)
    totals = object_in(metrics, "request_totals") or object_in(fields, "request_totals")
    started = number_or_none(fields.get("start_time"))
    load = Load(strategy_of(object_in(settings, "strategy")), line, about, started, started)
    load.completed, load.errored = (number_or_none(totals.get(status)) for status in ("successful", "errored"))
    for name, (_, unit) in MEASURES.items():
        place, successful = document.line_of(name, line), object_in(metrics, name, "successful")
        # From version 0.4 on, the rate that GuideLLM prints counts unfinished requests too.
        counts_all = "config" in fields and unit.endswith("/s")
        if counts_all:
            load.add(name, "mean", object_in(metrics, name, "total").get("mean"), place)
        for statistic, value in (object_in(successful, "percentiles") | successful).items():
            load.add(name, statistic, value, place, "successful" if counts_all else "")
    return load


def _recognise(document: Document) -> bool:
    return document.mentions("generative_benchmark", "benchmarks", "type_") and (is_json(document) or is_yaml(document))


FORMAT = Format("guidellm-json", "GuideLLM: its report as JSON or YAML", _recognise, _parse)
