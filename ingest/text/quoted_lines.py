"""Console output that a notebook or a wrapper has kept inside JSON strings."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.text.torn_lines import lines_and_whether_torn

_IN_JSON = re.compile(r'\s*(?:[\[{]\s*)*"(?:[\w .-]{1,60}": ?")?')
_BREAK = re.compile(r"\\+[nr]")


def console_lines(document: Document) -> Iterator[tuple[int, str, bool]]:
    """(number, line less its indentation, whether the file ends within it). A string gives each line that it holds."""
    for number, line, torn in lines_and_whether_torn(document):
        if "\\n" in line and (opening := _IN_JSON.match(line)):
            *whole, line = _BREAK.split(line[opening.end() :])
            for part in whole:
                yield number, part.strip(), False
            if not line.strip('",]} '):
                continue
        yield number, line.strip(), torn
