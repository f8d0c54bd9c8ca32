"""The last line of a file that is still being written, whose last number may have lost digits."""

from collections.abc import Iterator

from perfdb.ingest.document import Document


def lines_and_whether_torn(document: Document) -> Iterator[tuple[int, str, bool]]:
    """`document.lines()`, with True beside a last line that has no end."""
    return _marked(document.lines(), document)


def raw_lines_and_whether_torn(document: Document) -> Iterator[tuple[int, str, bool]]:
    """The same for `document.raw_lines()`."""
    return _marked(document.raw_lines(), document)


def _marked(lines: Iterator[tuple[int, str]], document: Document) -> Iterator[tuple[int, str, bool]]:
    held = next(lines, None)
    if held is None:
        return
    for following in lines:
        yield held[0], held[1], False
        held = following
    yield held[0], held[1], document.ends_mid_line
