"""The custom JSON that github-action-benchmark reads: an array of `{name, unit, value}`."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.general.github_action.benches import runs_of
from perfdb.ingest.structured.json_fields import objects_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.records import Run

_OPENING = re.compile(r"\[\s*\{")
_FIELDS = tuple(map(re.compile, (r'"name"\s*:\s*"', r'"unit"\s*:\s*"', r'"value"\s*:\s*"?-?\d')))


def _recognise(document: Document) -> bool:
    return bool(_OPENING.match(document.opening)) and all(field.search(document.opening) for field in _FIELDS)


def _parse(document: Document) -> Iterator[Run]:
    benches = [bench for bench in objects_in(document.json) if "unit" in bench]
    return runs_of(benches, "", JsonPlaces(document.text))


FORMAT = Format(
    name="gab-custom",
    summary="github-action-benchmark custom JSON: an array of name, unit and value",
    recognise=_recognise,
    parse=_parse,
    priority=Priority.LOOSE,
)
