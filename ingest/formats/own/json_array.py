"""The same rows in one JSON array, as `DataFrame.to_json(orient="records")` writes them."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.own.fields import Row
from perfdb.ingest.formats.own.rows import runs_from
from perfdb.records import Run

_FIRST_ROW = re.compile(r"\[\s*\{")


def _recognise(document: Document) -> bool:
    has_keys = all(re.search(rf'"{key}"\s*:', document.opening) for key in ("benchmark", "metric", "(?:value|samples)"))
    return bool(_FIRST_ROW.match(document.opening)) and has_keys


def _rows(document: Document) -> Iterator[tuple[int, Row]]:
    line = 0
    for row in document.json if isinstance(document.json, list) else ():
        line = document.line_of('"metric"', line + 1) or line
        if isinstance(row, dict):
            yield line or 1, row


def _parse(document: Document) -> Iterator[Run]:
    return runs_from(_rows(document), document)


FORMAT = Format("perfdb-json", "perfdb's own rows in one JSON array", _recognise, _parse)
