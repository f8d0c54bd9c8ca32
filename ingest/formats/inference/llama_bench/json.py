"""llama-bench with `-o json` or `-o jsonl`."""

from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.inference.llama_bench.fields import run_of
from perfdb.ingest.structured.json_objects import has_keys, objects_by_line
from perfdb.records import Run


def _parse(document: Document) -> Iterator[Run]:
    for line, fields in objects_by_line(document):
        if run := run_of(fields, line):
            yield run


def _recognise(document: Document) -> bool:
    return has_keys(document, "avg_ts", "n_prompt", "n_gen")


FORMAT = Format("llama-bench-json", "llama.cpp llama-bench: JSON and JSON lines", _recognise, _parse)
