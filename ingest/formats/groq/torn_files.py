"""YAML and CSV whose writer was stopped inside a number."""

from collections.abc import Iterator
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.structured.json_fields import object_in
from perfdb.ingest.structured.load import load_yaml
from perfdb.ingest.tables.delimited import HeaderTest, find_header, rows


def whole_mapping(document: Document) -> dict[str, Any]:
    """The file's YAML, less a last line that has no end."""
    if not document.ends_mid_line:
        return object_in(document.yaml)
    whole, _, last = document.text.rpartition("\n")
    return object_in(load_yaml(whole) if "latency" in last or "throughput" in last else document.yaml)


def whole_rows(document: Document, is_header: HeaderTest) -> Iterator[tuple[int, dict[str, str]]]:
    """The file's rows, less a figure that ends a last line that has no end."""
    header = find_header(document, is_header)
    torn_line = document.text.count("\n") + 1 if document.ends_mid_line else None
    for line, cells in rows(document, header) if header else ():
        last = next(reversed(cells))
        if line == torn_line and last.endswith(("latency", "throughput")) and cells.pop(last) not in ("", "-"):
            document.warn(f"the last line has no end, so {last} may have lost digits; left it out.", line)
        yield line, cells
