"""Google Benchmark's CSV. With `--benchmark_out` the console's opening lines come above it."""

import csv
import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.gbench_context import Context, opens_report
from perfdb.ingest.formats.general.gbench_rows import Row, as_shown, figure_of, runs_of, with_aggregates_marked
from perfdb.ingest.numbers import number_or_none
from perfdb.ingest.torn_lines import lines_and_whether_torn
from perfdb.records import Run

_HEADER = re.compile(r"(?m)^name,iterations,real_time,cpu_time,")
_NO_FIGURES = ("name", "iterations", "time_unit", "label", "error_occurred", "error_message")


def _parse(document: Document) -> Iterator[Run]:
    context, columns, rows = Context(), list[str](), list[Row]()
    for number, line, torn in lines_and_whether_torn(document):
        is_header = bool(_HEADER.match(line))
        if columns and (is_header or opens_report(line)):
            yield from runs_of(with_aggregates_marked(rows), context)
            context, columns, rows = Context(), [], []
        if is_header:
            columns = next(csv.reader([line]))
        elif not columns:
            context.read(line.strip())
        elif "," in line and (row := _row(columns, next(csv.reader([line])), number, torn)):
            rows.append(row)
    yield from runs_of(with_aggregates_marked(rows), context)


def _row(columns: list[str], cells: list[str], line: int, torn: bool) -> Row | None:
    """A torn line's last cell may have lost digits. What the benchmarks print between the rows has no times."""
    named = dict(zip(columns, cells[:-1] if torn else cells, strict=False))
    if named.get("error_occurred") == "true":
        return Row(cells[0], line, failure=f"error: {named.get('error_message', '')}")
    time = number_or_none(named.get("real_time"))
    if time is None or ("time_unit" in columns and named.get("time_unit") not in ("ns", "us", "ms", "s")):
        return None
    figures = [
        figure_of(name, cell, named.get("time_unit", ""), line)
        for name, cell in named.items()
        if name not in _NO_FIGURES and number_or_none(cell) is not None
    ]
    return Row(cells[0], line, figures=figures, shown_time=as_shown(time), iterations=named["iterations"])


FORMAT = Format(
    name="gbench-csv",
    summary="Google Benchmark CSV: real and CPU time, rates and counters",
    recognise=lambda document: document.mentions("name,iterations,") and bool(_HEADER.search(document.sample)),
    parse=_parse,
)
