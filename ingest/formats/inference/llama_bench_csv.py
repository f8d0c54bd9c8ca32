"""llama-bench with `-o csv`."""

from collections.abc import Iterator

from perfdb.ingest.delimited import Header, find_header, rows
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.llama_bench_fields import run_of
from perfdb.records import Run


def _header(document: Document) -> Header | None:
    is_likely = "avg_ts" in document.opening.lower()
    return find_header(document, {"avg_ts", "n_prompt", "n_gen"}.issubset) if is_likely else None


def _parse(document: Document) -> Iterator[Run]:
    if not (header := _header(document)):
        return
    for line, fields in rows(document, header):
        if (run := run_of(fields, line)) and run.benchmark:
            yield run
        else:
            document.warn("the row lacks a model or a number in avg_ts, so it is no test. Kept the other rows.", line)


def _recognise(document: Document) -> bool:
    return not document.mentions("INSERT INTO ") and _header(document) is not None


FORMAT = Format("llama-bench-csv", "llama.cpp llama-bench: CSV", _recognise, _parse)
