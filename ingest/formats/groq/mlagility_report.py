"""The CSV of `benchit cache report`: one model a row, with a latency for each kind of device."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.groq.measurements import backend_of, device_of, evaluation_key
from perfdb.ingest.results import result
from perfdb.ingest.tables.delimited import find_header, rows
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run

# By column: the metric, and the one runtime that MLAgility used on such a device.
_COLUMNS = {
    "groq_estimated_latency": ("latency[estimated]", "groq"),
    "nvidia_latency": ("latency", "trt"),
    "x86_latency": ("latency", "ort"),
}
_SUMS = ("total", "sum", "average", "mean")
"""Rows that a spreadsheet's user adds."""
_ENV = {"author": "author", "model_class": "class", "params": "parameters", "hash": "model_hash", "task": "task"}


def _is_header(names: set[str]) -> bool:
    return {"model_name", "hash"} <= names and not names.isdisjoint(_COLUMNS)


def _parse(document: Document) -> Iterator[Run]:
    header = find_header(document, _is_header)
    for line, row in rows(document, header) if header else ():
        if row["model_name"].lower() in _SUMS and not re.fullmatch("[0-9a-f]{8}", row["hash"]):
            continue
        cells = {name: cell for name, cell in row.items() if cell not in ("", "-")}
        for column, (metric, runtime) in _COLUMNS.items():
            if number_or_none(cells.get(column)) is None:
                continue
            chips = cells.get("groq_chips_used") if runtime == "groq" else None
            yield Run(
                [result(metric, cells[column], "ms", label=column, line=line, exact=runtime == "groq")],
                benchmark=cells.get("model_name") or cells.get("model_class") or cells.get("hash", ""),
                backend=backend_of(runtime),
                params={"devices": chips} if chips else {},
                hardware=device_of(column.partition("_")[0]),
                env={key: cells[name] for name, key in _ENV.items() if name in cells},
                line=line,
                # An estimate repeats exactly, so an equal one need not be a copy.
                key=None if runtime == "groq" else evaluation_key("mlagility", row["hash"], runtime, cells[column]),
            )


FORMAT = Format(
    name="mlagility-report",
    summary="MLAgility's report CSV: latency on x86 and NVIDIA, and an estimate for Groq",
    recognise=lambda document: "_latency" in document.opening.lower() and find_header(document, _is_header) is not None,
    parse=_parse,
)
