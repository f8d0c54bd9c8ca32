"""The console's lines within the events of `go test -json`."""

from collections import defaultdict
from collections.abc import Iterator

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.structured.json_fields import object_in, text_in
from perfdb.ingest.structured.load import load_json


def holds_events(document: Document) -> bool:
    """Whether the file is the output of `go test -json`."""
    return document.mentions('"Action":"output"', '"Output":"')


def printed_lines(document: Document) -> Iterator[tuple[int, str, bool]]:
    """(number, line, whether it is torn). A name and its figures may come in two events."""
    unfinished: dict[str, str] = defaultdict(str)
    for number, line in document.lines():
        try:
            event = object_in(load_json(line, number)) if '"Output"' in line else {}
        except ReadError:
            continue
        if isinstance(output := event.get("Output"), str):
            package = text_in(event.get("Package"))
            *whole, unfinished[package] = (unfinished[package] + output).split("\n")
            yield from ((number, text, False) for text in whole)
