"""The same rows in one JSON array, as `DataFrame.to_json(orient="records")` writes them, or under `rows`."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.own.fields import AN_ANSWER, Row, is_answer
from perfdb.ingest.formats.own.rows import runs_from
from perfdb.records import Run

_FIRST_ROW = re.compile(r'(?:\{\s*"rows"\s*:\s*)?\[\s*\{')


def _recognise(document: Document) -> bool:
    has_keys = all(re.search(rf'"{key}"\s*:', document.opening) for key in ("benchmark", "metric", "(?:value|samples)"))
    return bool(_FIRST_ROW.match(document.opening)) and has_keys


def _placed(rows: list[object], document: Document) -> Iterator[tuple[int, Row]]:
    line = 0
    for row in rows:
        line = document.line_of('"metric"', line + 1) or line
        if isinstance(row, dict):
            yield line or 1, row


def _parse(document: Document) -> Iterator[Run]:
    rows = document.json.get("rows") if isinstance(document.json, dict) else document.json
    if not isinstance(rows, list):
        return
    if any(isinstance(row, dict) and is_answer(row) for row in rows[:1]):
        document.warn(AN_ANSWER)
    else:
        yield from runs_from(_placed(rows, document), document)


FORMAT = Format("perfdb-json", "perfdb's own rows in one JSON array", _recognise, _parse)
