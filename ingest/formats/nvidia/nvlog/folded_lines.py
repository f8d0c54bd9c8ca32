"""NVLOG's lines, made whole again where they were copied from a terminal that had folded them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from perfdb.ingest.document import Document
from perfdb.ingest.text.torn_lines import lines_and_whether_torn

MARK = ":::NVLOGv"

_TERMINAL_WIDTHS = range(72, 250)
_REST_OF_A_RECORD = re.compile(r" *(?:[\w/]*: ?)?[-+.\de]+ *")
_KEYS_AS_PROOF = 2


def whole_lines(document: Document) -> Iterator[tuple[int, str, bool]]:
    """(number, line, whether the file ends within it), with each folded record joined into one line."""
    width = _folding_width(document.sample)
    lines = lines_and_whether_torn(document)
    return _unfolded(lines, width) if width else lines


def _folding_width(sample: str) -> int | None:
    """The length at which the records of several keys break off, with only the rest of a figure on the next line."""
    keys: dict[int, set[str]] = {}
    for line, rest in pairwise(sample.split("\n")):
        if MARK in line and len(line) in _TERMINAL_WIDTHS and _REST_OF_A_RECORD.fullmatch(rest[:250]):
            keys.setdefault(len(line), set()).add(line.partition(") ")[2].partition(":")[0])
    width = max(keys, key=lambda length: len(keys[length]), default=None)
    return width if width and len(keys[width]) >= _KEYS_AS_PROOF else None


def _unfolded(lines: Iterator[tuple[int, str, bool]], width: int) -> Iterator[tuple[int, str, bool]]:
    start, pieces, indent = 0, list[str](), ""
    for number, line, cut in lines:
        if pieces and (MARK in line or not line.strip()):
            yield start, "".join(pieces), False
            pieces = []
        if not pieces:
            start, indent = number, line[: len(line) - len(line.lstrip())]
        pieces.append(line.removeprefix(indent))
        if len(line) != width or MARK not in pieces[0] or cut:
            yield start, "".join(pieces), cut
            pieces = []
    if pieces:
        # The file ends at a fold, so the rest of the record may be missing.
        yield start, "".join(pieces), True
