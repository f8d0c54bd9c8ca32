"""TurnkeyML's `turnkey_stats.yaml`: one model, and each evaluation of it."""

import re
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.groq.measurements import evaluation_run
from perfdb.ingest.formats.groq.shapes import shape_params, stored_shapes
from perfdb.ingest.structured.json_fields import object_in, text_in
from perfdb.records import Run
from perfdb.safety.bounded_yaml import load_yaml

_EVALUATIONS = re.compile(r"^(?:(?:builds|evaluations):$|benchmark_status: |mean_latency: )", re.MULTILINE)


def _parse(document: Document) -> Iterator[Run]:
    model = object_in(load_yaml("\n".join(line for _, line in document.raw_lines())))
    system = object_in(model.get("system_info"))
    # Releases from 3.0 on keep their one evaluation at the top level.
    evaluations = object_in(model.get("evaluations") or model.get("builds")) or {"": {}}
    for name, evaluation in evaluations.items():
        stats = {"os": system.get("OS Version"), **model, **object_in(evaluation)}
        start = (document.line_of(f" {name}:") if name else None) or 1
        lines = {key: document.line_of(f"{key}: ", start) for key in ("mean_latency", "throughput", "benchmark_status")}
        params = shape_params(stored_shapes(stats.get("onnx_input_dimensions")))
        if run := evaluation_run(stats, params, {**lines, "run": start}):
            host = text_in(system.get("Processor"))
            yield replace(run, hardware=host) if host and run.hardware == "CPU" else run


def _recognise(document: Document) -> bool:
    named = document.path.name.endswith("turnkey_stats.yaml")
    return (named or document.mentions(" device_type: ", " runtime: ", " benchmark_status: ")) and bool(
        _EVALUATIONS.search(document.sample)
    )


FORMAT = Format("turnkey-stats", "TurnkeyML's turnkey_stats.yaml, from its build cache", _recognise, _parse)
