"""The one shape that CSV, drawn tables, workbooks, nested documents and labelled numbers are all brought to."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

HEADING = "(heading)"
"""The field that holds the heading under which a row stands."""
_FIRST_ROWS = 1000


class TableRow(NamedTuple):
    """One row of a table, or one object of a document."""

    line: int
    cells: Mapping[str, Any]
    """By field: text, a number, a truth value, None, or a list of those."""
    lines: Mapping[str, int] | None = None
    """The line of each field, where they are not all on `line`."""


@dataclass(frozen=True)
class Table:
    """Rows with named fields. A large file is read again each time that its rows are asked for."""

    rows: Callable[[], Iterable[TableRow]]
    titles: Sequence[str] = ()
    """The headings and prose above it, nearest first."""
    shared: set[str] = field(default_factory=set)
    """The fields that its rows take from the objects around them. It fills as the rows are read."""

    @cached_property
    def first_rows(self) -> list[TableRow]:
        """Enough rows to tell what the fields are."""
        return list(islice(self.rows(), _FIRST_ROWS))

    @cached_property
    def columns(self) -> dict[str, list[Any]]:
        """The cells of the first rows by field, less the blank ones."""
        columns: dict[str, list[Any]] = {}
        for row in self.first_rows:
            for name, cell in row.cells.items():
                cells = columns.setdefault(name, [])
                if cell is not None and cell != "":
                    cells.append(cell)
        return columns


def table_of(
    header: Sequence[str], rows: Iterable[tuple[int, Sequence[Any]]], titles: Sequence[str] = (), heading: str = ""
) -> Table:
    """A table from a header and rows of cells, each with its line."""
    names, above = distinct_names(header), {HEADING: heading} if heading else {}
    listed = [TableRow(line, {**above, **dict(zip(names, cells, strict=False))}) for line, cells in rows]
    return Table(lambda: listed, titles)


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for each column. A blank one is `column 1`, and a repeated one is numbered: `time`, `time 2`."""
    names: dict[str, None] = {}
    for place, label in enumerate(header, 1):
        name = stem = " ".join(label.split()) or f"column {place}"
        count = 1
        while name in names:
            count += 1
            name = f"{stem} {count}"
        names[name] = None
    return list(names)


def folded(name: str) -> str:
    """A field's name as it is compared: letter case and spacing do not count."""
    return " ".join(name.lower().split())
