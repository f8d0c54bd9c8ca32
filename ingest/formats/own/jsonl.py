"""One JSON object a line."""

import re
from collections.abc import Iterator

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.own.fields import Row
from perfdb.ingest.formats.own.rows import runs_from
from perfdb.ingest.structured.load import load_json
from perfdb.records import Run

_ROW = re.compile(r'(?m)^\s?\{(?!\s*"rows")(?=[^\n]*"benchmark" ?:)(?=[^\n]*"metric" ?:)')
_AROUND_AN_ITEM = re.compile(r'^(?:\{\s*"rows"\s*:\s*)?[\[,]\s*|(?<=\})\s*[,\]]$')
"""An array with a row on each line, as `export --format json` writes it, is streamed like any lines."""


def starts_with_a_row(document: Document) -> bool:
    """Whether the file opens with one of perfdb's rows, so that no other format need be loaded."""
    return bool(_ROW.match(document.opening))


def _recognise(document: Document) -> bool:
    return document.mentions('"benchmark"', '"metric"') and bool(_ROW.search(document.sample))


def _rows(document: Document) -> Iterator[tuple[int, Row]]:
    """Other lines are passed over, so that a script may print its rows among its log."""
    for number, line in document.lines():
        if line[:2] != '{"' or line[-1] != "}":
            line = _AROUND_AN_ITEM.sub("", line.strip())
        if line.startswith("{"):
            try:
                yield number, load_json(line, number)
            except ReadError as error:
                document.warn(f"{error.message.partition('. ')[0]}. This line is left out.", number)


def _parse(document: Document) -> Iterator[Run]:
    return runs_from(_rows(document), document)


FORMAT = Format(
    "perfdb-jsonl", "perfdb's own JSON lines, as `export` writes them", _recognise, _parse, Priority.WRAPPER
)
