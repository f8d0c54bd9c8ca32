"""What a table holds, and how its columns share a width. Views build this in their workers."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from rich.cells import cell_len, set_cell_size

from perfdb.report.sheet import Column
from perfdb.report.words import sparkline
from perfdb.safety.text import plain
from perfdb.tui.palette import Part, split

T = TypeVar("T")
_COMFORTABLE, _TIGHT, _NARROWEST = 17, 9, 4
"""Names are cut to the first before a column is dropped, to the second before one of rank 1 is, and then further."""
_ROOMY = 96
CUT_AT = {"hardware": 1.0, "subject": 1.0, "note": 1.0, "command": 1.0, "file": 0.0}
"""By a column's title, where its cells are cut, as a share of their width: these say most at one end."""


@dataclass(frozen=True, slots=True)
class Trend:
    """A sparkline that is drawn only once its row is in sight."""

    values: Sequence[float | None]
    tone: str = "dim"


Cell = Part | Trend


@dataclass(slots=True)
class Row(Generic[T]):
    key: Hashable
    """The cursor follows it when rows are reloaded or sorted."""
    item: T
    cells: Sequence[Cell] | Callable[[T], Sequence[Cell]]
    """A function of the item is called only once the row is drawn, measured or sorted."""
    numbers: Mapping[int, float | None] = field(default_factory=dict)
    """What to sort by, for the columns whose text would sort wrongly."""

    def filled(self) -> Sequence[Cell]:
        if callable(self.cells):
            self.cells = self.cells(self.item)
        return self.cells

    def cell(self, column: int) -> tuple[str, str]:
        cell = self.filled()[column]
        if isinstance(cell, Trend):
            return sparkline(cell.values) if len(cell.values) > 1 else "", cell.tone
        return split(cell)


class Rows(Generic[T]):
    """A column whose every cell is empty is left out."""

    def __init__(
        self,
        columns: Sequence[Column],
        rows: Iterable[Row[T]],
        *,
        hoisted: Collection[int] = (),
        lead: float = 1.7,
        widest: Iterable[Row[T]] | None = None,
    ) -> None:
        """A column of `hoisted` that has one value in all its rows is left out too, and the value is in `shared`.

        The first name is the longest to read: where names are cut, it keeps `lead` times as much as the others.
        With `widest`, only those rows are measured.
        """
        self.columns, self.rows, self._lead = columns, list(rows), lead
        self.shared: list[str] = []
        self.natural: dict[int, int] = {}
        measured = [row.filled() for row in (self.rows if widest is None else widest)]
        for i, column in enumerate(columns):
            texts = {_measurable(cells[i]) for cells in measured}
            if i in hoisted and len(texts) == 1 < len(self.rows):
                self.shared += texts
            elif width := max((len(t) if t.isascii() else cell_len(plain(t)) for t in texts), default=0):
                self.natural[i] = max(width, cell_len(plain(column.title)))

    def gap(self, room: int) -> int:
        """Between columns. It narrows before any name is cut on a small screen."""
        return 2 if room >= min(_ROOMY, sum(self.natural.values()) + 2 * len(self.natural)) else 1

    def widths(self, room: int) -> dict[int, int]:
        """By column, for those that are kept. Columns of one rank are dropped together."""
        widths = {i: min(width, room) for i, width in self.natural.items()}
        lead = self._lead * (1.4 if room >= _ROOMY else 1)
        name = next((i for i in widths if self.columns[i].shrinks), None)

        def capped(cap: int) -> dict[int, int]:
            caps = {i: round(cap * lead) if i == name else cap for i in widths if self.columns[i].shrinks}
            return {i: min(width, caps.get(i, width)) for i, width in widths.items()}

        def excess(cap: int) -> int:
            return sum(capped(cap).values()) + self.gap(room) * (len(widths) - 1) - room

        for rank in sorted({column.drop for column in self.columns if column.drop}, reverse=True):
            if excess(_TIGHT if rank == 1 else _COMFORTABLE) > 0:
                widths = {i: width for i, width in widths.items() if self.columns[i].drop != rank}
        cap = next((cap for cap in range(room, _NARROWEST, -1) if excess(cap) <= 0), _NARROWEST)
        fitting = capped(cap)
        return fitting if name is None else fitting | {name: min(widths[name], fitting[name] + max(0, -excess(cap)))}

    def ordered(self, column: int, *, descending: bool) -> list[Row[T]]:
        """Batch size 2 comes before 16. Rows with nothing to sort by go last either way."""
        keyed = [(_sort_key(row, column), row) for row in self.rows]
        known = sorted((pair for pair in keyed if pair[0]), key=lambda pair: pair[0], reverse=descending)
        return [row for _, row in known] + [row for key, row in keyed if not key]


def fitted(text: str, width: int, *, right: bool = False, cut_at: float = 0.5) -> str:
    """Exactly `width` cells: padded, or cut. By default in the middle, since names tend to differ at their ends."""
    text = plain(text)
    if cell_len(text) > width:
        head = min(int(width * cut_at), width - 1)
        text = f"{set_cell_size(text, head)}…{set_cell_size(text[::-1], width - head - 1)[::-1]}"
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding


def _measurable(cell: Cell) -> str:
    if isinstance(cell, Trend):
        return "x" * len(cell.values) if len(cell.values) > 1 else ""
    return cell if isinstance(cell, str) else cell[0]


def _sort_key(row: Row[T], column: int) -> list[tuple[str, float]]:
    if column in row.numbers:
        number = row.numbers[column]
        return [] if number is None or math.isnan(number) else [("", number)]
    pieces = re.findall(r"([^0-9]*)([0-9]*)", row.cell(column)[0].lower())
    return [(word, float(digits or -1)) for word, digits in pieces if word or digits]
