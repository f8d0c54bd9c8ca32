"""Google Benchmark's CSV. With `--benchmark_out` the console's opening lines come above it."""

import csv
import re
from collections.abc import Iterator, Mapping

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.gbench.context import GbenchContext, opens_report
from perfdb.ingest.formats.general.gbench.rows import GbenchRow, as_shown, figure_of, runs_of, with_aggregates_marked
from perfdb.ingest.tables import delimited
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Run

_HEADER = re.compile(r"(?m)^name,iterations,real_time,cpu_time,")
_NO_FIGURES = ("name", "iterations", "time_unit", "label", "error_occurred", "error_message")
_OWN_COLUMNS = (*_NO_FIGURES, "real_time", "cpu_time", "bytes_per_second", "items_per_second")
"""The others are the user's counters, which keep their letter case."""


def _is_as_written(document: Document) -> bool:
    return document.mentions("name,iterations,") and bool(_HEADER.search(document.sample))


def _resaved_header(document: Document) -> delimited.Header | None:
    if _is_as_written(document) or not any(map(document.mentions, ("real_time", "REAL_TIME", "Real_Time"))):
        return None
    return delimited.find_header(document, {"name", "iterations", "real_time", "cpu_time"}.issubset)


def _parse(document: Document) -> Iterator[Run]:
    header = _resaved_header(document)
    return _resaved(document, header) if header else _as_written(document)


def _resaved(document: Document, header: delimited.Header) -> Iterator[Run]:
    context = GbenchContext()
    for line in document.sample.split("\n", header.line)[: header.line - 1]:
        context.read(line.strip(f'{header.separator}" '))
    labels = dict(zip(header.names, header.labels, strict=True)) | {name: name for name in _OWN_COLUMNS}
    rows = (
        _row({labels[name]: cell for name, cell in cells.items()}, line)
        for line, cells in delimited.rows(document, header, ("name", "label"))
    )
    return runs_of(with_aggregates_marked(list(filter(None, rows))), context)


def _as_written(document: Document) -> Iterator[Run]:
    """Several reports may follow each other, with what the benchmarks print between their rows."""
    context, columns, rows = GbenchContext(), list[str](), list[GbenchRow]()
    for number, line in document.lines():
        is_header = bool(_HEADER.match(line))
        if columns and (is_header or opens_report(line)):
            yield from runs_of(with_aggregates_marked(rows), context)
            context, columns, rows = GbenchContext(), [], []
        if is_header:
            columns = next(csv.reader([line]))
        elif not columns:
            context.read(line.strip())
        elif "," in line:
            named = dict(zip(columns, next(csv.reader([line])), strict=False))
            if "time_unit" in named or "time_unit" not in columns:
                rows += filter(None, [_row(named, number)])
    yield from runs_of(with_aggregates_marked(rows), context)


def _row(named: Mapping[str, str], line: int) -> GbenchRow | None:
    """A fitted complexity has no unit of time, and is no row."""
    if named.get("error_occurred", "").lower() == "true":
        return GbenchRow(named["name"], line, failure=f"error: {named.get('error_message', '')}")
    time = number_or_none(named.get("real_time"))
    if time is None or named.get("time_unit", "ns") not in ("ns", "us", "ms", "s"):
        return None
    figures = [
        figure_of(name, cell, named.get("time_unit", ""), line)
        for name, cell in named.items()
        if name not in _NO_FIGURES and number_or_none(cell) is not None
    ]
    return GbenchRow(named["name"], line, figures=figures, shown_time=as_shown(time), iterations=named["iterations"])


FORMAT = Format(
    name="gbench-csv",
    summary="Google Benchmark CSV: real and CPU time, rates and counters",
    recognise=lambda document: _is_as_written(document) or _resaved_header(document) is not None,
    parse=_parse,
)
