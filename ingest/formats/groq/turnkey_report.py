"""The CSV of `turnkey cache report`: one evaluation a row."""

from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.groq.measurements import evaluation_run
from perfdb.ingest.formats.groq.shapes import printed_shapes, shape_params
from perfdb.ingest.tables.delimited import find_header, rows
from perfdb.records import Run


def _is_header(names: set[str]) -> bool:
    return {"model_name", "device_type", "runtime"} <= names and bool({"benchmark_status", "mean_latency"} & names)


def _parse(document: Document) -> Iterator[Run]:
    header = find_header(document, _is_header)
    for line, cells in rows(document, header) if header else ():
        lines = dict.fromkeys(("run", "mean_latency", "throughput", "benchmark_status"), line)
        if run := evaluation_run(cells, shape_params(printed_shapes(cells.get("onnx_input_dimensions", ""))), lines):
            yield run


FORMAT = Format(
    name="turnkey-report",
    summary="TurnkeyML's report CSV: one row for each evaluation",
    recognise=lambda document: (
        "device_type" in document.opening.lower() and find_header(document, _is_header) is not None
    ),
    parse=_parse,
)
