"""A sheet is an answer laid out for reading: lines of text, tables and charts.

It holds values, and nothing that is padded or drawn, so that each renderer can fit it to its own page.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeAlias, TypeVar, cast

if TYPE_CHECKING:
    from perfdb.report.charts import Chart, Scatter

Item = TypeVar("Item")
Tone = Literal["", "bad", "good", "doubt", "dim", "strong", "accent", "violet", "sand", "rose", "lime"]
"""What a colour should say. It only repeats what a symbol and a word say; the last five tell a chart's lines apart."""
DETAIL = 3
"""Columns with this `drop` or more are details. A terminal drops them before it moves or cuts any name."""


class Toned(NamedTuple):
    """Text with a tone."""

    text: str
    tone: Tone = ""


class Value(NamedTuple):
    """A cell that sorts by a number. Its text, and the words before and after it, line up down the column."""

    number: float | None
    text: str
    tone: Tone = ""
    before: str = ""
    after: tuple[str, ...] = ()


class Trend(NamedTuple):
    """A cell with a series' last few values, oldest first, to be drawn as a sparkline. None is a failure."""

    values: Sequence[float | None]
    tone: Tone = ""


TableCell: TypeAlias = str | Toned | Value | Trend
GAP = Value(None, "·", "dim")
"""A place in a grid where nothing was measured."""


class Column(NamedTuple):
    """A column's title, and how it may give way where the table is too wide."""

    title: str
    numeric: bool = False
    drop: int = 0
    """Columns are dropped from the highest number down. Names are cut to keep those below DETAIL; 0 always stays."""
    shrinks: bool = False
    """Whether its cells may be shortened."""
    cut: Literal["middle", "start", "end", "wrap"] = "middle"
    """Where a shortened cell loses its letters. Names tend to differ at both their ends."""
    heading: str = ""
    """For a column that may move into a heading above its rows: how it reads there, such as `{}` or `run {}`."""
    group: str = ""
    """The start of the title that it shares with its neighbours, which a terminal writes only once."""


class Row(NamedTuple, Generic[Item]):
    """A table's row: its cells, the part of the answer that they show, and a key that finds it again after a reload."""

    cells: Sequence[TableCell]
    item: Item
    key: Hashable = None


class Table(Generic[Item]):
    """Rows under columns. Renderers leave out a column whose every cell is empty."""

    def __init__(
        self,
        columns: Sequence[Column],
        rows: Iterable[Row[Item] | Sequence[TableCell]],
        *,
        across: str = "",
        plainer: Table[Item] | None = None,
    ) -> None:
        """A row may be given as a plain list of cells.

        `across` makes it a grid: the first column names the rows, and each other column is one of these, such as
        `hardware`. A grid that is too wide is turned on its side, split or scrolled, and loses no column.
        `plainer` is the same grid with less in each cell, for a page on which this one would have to be split.
        """
        self.columns, self.across, self.plainer = columns, across, plainer
        self.rows = cast(list[Row[Item]], [row if isinstance(row, Row) else Row(row, None) for row in rows])

    def turned(self) -> Table[None]:
        """The same grid with rows and columns swapped."""
        titles = [Column(toned(cast(str | Toned, row.cells[0])).text, numeric=True) for row in self.rows]
        rows = [[column.title, *(row.cells[at] for row in self.rows)] for at, column in enumerate(self.columns)]
        return Table([self.columns[0]._replace(title=self.across), *titles], rows[1:], across=self.columns[0].title)

    def take_shared(self, title: str) -> str:
        """If all the filled cells of this column read alike, empty it and return the text, to be said once."""
        at = [column.title for column in self.columns].index(title)
        texts = {cell if isinstance(cell := row.cells[at], str) else cast(Toned, cell).text for row in self.rows} - {""}
        if len(texts) != 1:
            return ""
        self.rows = [row._replace(cells=[*row.cells[:at], "", *row.cells[at + 1 :]]) for row in self.rows]
        return texts.pop()


class Verbatim(NamedTuple):
    """Lines that must not be wrapped or read as markup, such as part of a log or a command to copy."""

    lines: Sequence[str]
    numbers: Sequence[int] = ()
    """Each line's number in its file, if those are to be shown."""


Block: TypeAlias = "str | Toned | Table[Any] | Verbatim | Chart | Scatter"
"""An empty string leaves a gap between two blocks."""
Sheet: TypeAlias = Sequence[Block]


def toned(text: str | Toned) -> Toned:
    """Give plain text the plain tone."""
    return text if isinstance(text, Toned) else Toned(text)


def one_line(parts: Iterable[str | Toned]) -> str:
    """Join the parts of a headline with dots. The dashboard shows the same parts, each in its own tone."""
    return " · ".join(text for text, _ in map(toned, parts) if text)
