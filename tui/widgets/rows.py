"""What a table holds, and how its columns share a width. Views build this in their workers."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from rich.cells import cell_len, set_cell_size

from perfdb.report.sheet import Column, Toned, toned
from perfdb.text import plain

T = TypeVar("T")
GAP = 2
_COMFORTABLE, _NARROWEST = 19, 5
"""Names are shortened to the first before a column is dropped, and to the second once none is left to drop."""


@dataclass(slots=True)
class Row(Generic[T]):
    key: Hashable
    """The cursor follows it when rows are reloaded or sorted."""
    item: T
    cells: Sequence[str | Toned]
    numbers: Mapping[int, float | None] = field(default_factory=dict)
    """What to sort by, for the columns whose text would sort wrongly."""


class Rows(Generic[T]):
    """A column whose every cell is empty is left out."""

    def __init__(self, columns: Sequence[Column], rows: Iterable[Row[T]]) -> None:
        self.columns, self.rows = columns, list(rows)
        self._widths: dict[int, int] = {}
        for i, column in enumerate(columns):
            texts = {toned(row.cells[i]).text for row in self.rows}
            if widest := max((cell_len(plain(text)) for text in texts), default=0):
                self._widths[i] = max(widest, cell_len(plain(column.title)))

    def widths(self, room: int) -> dict[int, int]:
        """By column, for those that are kept. Columns of one rank are dropped together."""
        widths = {i: min(width, room) for i, width in self._widths.items()}

        name = next((i for i in widths if self.columns[i].shrinks), None)

        def capped(cap: int) -> dict[int, int]:
            """The first name is the longest to read, and keeps half as much again as the others."""
            caps = {i: cap + cap // 2 * (i == name) for i in widths if self.columns[i].shrinks}
            return {i: min(width, caps.get(i, width)) for i, width in widths.items()}

        def excess(cap: int) -> int:
            return sum(capped(cap).values()) + GAP * (len(widths) - 1) - room

        for rank in sorted({column.drop for column in self.columns if column.drop}, reverse=True):
            if excess(_COMFORTABLE) > 0:
                widths = {i: width for i, width in widths.items() if self.columns[i].drop != rank}
        cap = next((cap for cap in range(room, _NARROWEST, -1) if excess(cap) <= 0), _NARROWEST)
        return capped(cap)

    def ordered(self, column: int, *, descending: bool) -> list[Row[T]]:
        """Batch size 2 comes before 16. Rows with nothing to sort by go last either way."""
        keyed = [(_sort_key(row, column), row) for row in self.rows]
        known = sorted((pair for pair in keyed if pair[0]), key=lambda pair: pair[0], reverse=descending)
        return [row for _, row in known] + [row for key, row in keyed if not key]


def fitted(text: str, width: int, *, right: bool = False) -> str:
    """Exactly `width` cells: padded, or with its middle cut out, since names tend to differ at their ends."""
    text = plain(text)
    if cell_len(text) > width:
        head = width // 2
        text = f"{set_cell_size(text, head)}…{set_cell_size(text[::-1], width - head - 1)[::-1]}"
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def _sort_key(row: Row[T], column: int) -> list[tuple[str, float]]:
    if column in row.numbers:
        number = row.numbers[column]
        return [] if number is None or math.isnan(number) else [("", number)]
    pieces = re.findall(r"([^0-9]*)([0-9]*)", toned(row.cells[column]).text.lower())
    return [(word, float(digits or -1)) for word, digits in pieces if word or digits]
