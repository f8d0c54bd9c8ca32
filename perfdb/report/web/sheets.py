"""Writes a sheet as HTML. This module decides what goes where, and `templates/sheet.html` has the markup."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from perfdb.records import Series
from perfdb.report.renderers.cells import trend_heights
from perfdb.report.sheet import Block, Column, Row, Sheet, Table, TableCell, Toned, Trend, Value, Verbatim, toned
from perfdb.report.web.chart_data import AnyChart
from perfdb.safety.text import plain

_TREND_WIDTH, _TREND_HEIGHT = 66, 14
_LONGEST_UNBROKEN = 24
_ALL_FLAG = re.compile(r"--all(?= lists | adds )|(?<=add )--all")
"""Where a sheet's own words offer more rows."""


class PageCell(NamedTuple):
    """What the template writes in one cell."""

    text: str = ""
    tone: str = ""
    number: float | None = None
    before: str = ""
    after: tuple[str, ...] = ()
    line: str = ""
    """A sparkline, as the data of an SVG path."""
    failures: str = ""


class PageRow(NamedTuple):
    """One row, with the address of its series' history if there is one."""

    cells: Sequence[PageCell]
    link: str
    words: str
    """What a filter should find it by, besides its cells."""


@cache
def templates() -> Environment:
    """The templates, in which all that is not `Markup` is escaped."""
    loader = PackageLoader("perfdb.report.web")
    return Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass
class SheetWriter:
    """Writes the sheets of one page or notebook cell."""

    figure: Callable[[AnyChart], Markup]
    first_rows: int
    """How many rows of a table are shown at first."""
    keeps_the_rest: bool = False
    """Whether the other rows go along, as text that the page's script parses once it needs them."""
    links: Mapping[Series, str] = field(default_factory=dict)

    def write(self, sheet: Sheet, *, offers_all: bool = False) -> Markup:
        """The sheet's blocks. With `offers_all`, a mention of --all becomes a button."""
        return Markup("").join(self._block(block, offers_all) for block in sheet if block != "")

    def write_cards(self, sheet: Sheet, *, offers_all: bool = False) -> Markup:
        """The same, with a card around each heading and the tables and charts under it."""
        written = []
        for blocks in _cards(sheet):
            heading = blocks[0] if _is_heading(blocks[0]) and _shows_data(blocks) else None
            body = self.write(blocks[1:] if heading else blocks, offers_all=offers_all)
            title = Toned(plain(heading.text), heading.tone) if isinstance(heading, Toned) else None
            written.append(_macros().card(title, body) if _shows_data(blocks) else _macros().aside(body))
        return Markup("").join(written)

    def _block(self, block: Block, offers_all: bool) -> Markup:
        if isinstance(block, str | Toned):
            text, tone = toned(block)
            prose, suggests, command = plain(text).partition(": perfdb ")
            pieces = _ALL_FLAG.split(prose) if offers_all else [prose]
            return Markup(_macros().paragraph(pieces, command if suggests else "", tone))
        if isinstance(block, Verbatim):
            return Markup(_macros().verbatim(zip_longest(block.numbers, map(plain, block.lines))))
        if isinstance(block, Table):
            return self._table(block) if block.rows else Markup("")
        return self.figure(block)

    def _table(self, table: Table[Any]) -> Markup:
        # A last row that stands for no part of the answer is a total.
        has_total = table.rows[-1].item is None and table.rows[0].item is not None
        rows = table.rows if self.keeps_the_rest else table.rows[: self.first_rows]
        cells = [[_cell(cell) for cell in row.cells] for row in rows]
        by_column = list(zip(*cells, strict=True))
        filled = [at for at, column in enumerate(by_column) if any(map(_is_filled, column))]
        lines = [self._line(row, [own[at] for at in filled]) for row, own in zip(rows, cells, strict=True)]
        total = [lines.pop()] if has_total and len(rows) == len(table.rows) else []
        return Markup(
            _macros().table(
                titles=[plain(table.columns[at].title) for at in filled],
                kinds=[_kinds(table.columns[at], by_column[at]) for at in filled],
                after_widths=[_after_widths(by_column[at]) for at in filled],
                first=lines[: self.first_rows],
                rest=lines[self.first_rows :],
                total=total,
                count=len(table.rows) - len(total),
                shape=_shape(table),
            )
        )

    def _line(self, row: Row[Any], cells: Sequence[PageCell]) -> PageRow:
        if not isinstance(row.key, Series):
            return PageRow(cells, "", "")
        return PageRow(cells, self.links.get(row.key, ""), plain(f"{row.key.backend} {row.key.hardware or ''}").strip())


def _macros() -> Any:
    return templates().get_template("sheet.html").module


def _cards(sheet: Sheet) -> Iterator[list[Block]]:
    """A sheet's gaps divide it. A table or chart after a gap goes with a heading that has none yet."""
    held: list[Block] = []
    for is_gap, run in groupby(sheet, key=lambda block: block == ""):
        if is_gap:
            continue
        blocks = list(run)
        if held and _is_heading(held[0]) and not _shows_data(held) and _shows_data(blocks[:1]):
            held += blocks
            continue
        if held:
            yield held
        held = blocks
    if held:
        yield held


def _is_heading(block: Block) -> bool:
    return isinstance(block, Toned)


def _shows_data(blocks: Sheet) -> bool:
    return not all(isinstance(block, str | Toned) for block in blocks)


def _shape(table: Table[Any]) -> str:
    """On a phone, a grid scrolls beside its names, and the rows that a terminal would break up become a few lines."""
    if table.across:
        return "grid"
    return "stacks" if any(column.heading or column.cut == "wrap" for column in table.columns) else ""


def _kinds(column: Column, cells: Sequence[PageCell]) -> str:
    """The classes of a column's cells."""
    kinds = {
        "number": column.numeric,
        "name": column.shrinks,
        "verdict": column.title == "verdict",
        "long": column.shrinks and any(len(cell.text) > _LONGEST_UNBROKEN for cell in cells),
        "unbroken": column.cut == "end",
        "detail": column.drop >= (6 if column.numeric else 8),
    }
    return " ".join(kind for kind, applies in kinds.items() if applies)


def _cell(cell: TableCell) -> PageCell:
    if isinstance(cell, Value):
        number = None if cell.number is None or math.isnan(cell.number) else min(max(cell.number, -1e308), 1e308)
        return PageCell(plain(cell.text), cell.tone, number, plain(cell.before), tuple(map(plain, cell.after)))
    if isinstance(cell, Trend):
        return _sparkline(cell) if len(cell.values) > 1 else PageCell()
    text, tone = toned(cell)
    return PageCell(plain(text), tone)


def _after_widths(column: Sequence[PageCell]) -> list[int]:
    """The room that lines up each of the words after a column's values."""
    return [max(map(len, words)) for words in zip_longest(*(cell.after for cell in column), fillvalue="")]


def _is_filled(cell: PageCell) -> bool:
    return bool(cell.text or any(cell.after) or cell.line or cell.failures)


def _sparkline(trend: Trend) -> PageCell:
    """The line is left open where there is no value, and a failure is a stroke."""
    pitch, is_open = _TREND_WIDTH / (len(trend.values) - 1), True
    line, failures = [], []
    for at, (value, height) in enumerate(zip(trend.values, trend_heights(trend.values), strict=True)):
        if height is not None:
            line.append(f"{'M' if is_open else 'L'}{at * pitch:.0f} {(1 - height) * _TREND_HEIGHT:.1f}{'h0' * is_open}")
        elif value is None:
            failures.append(f"M{at * pitch:.0f} 1v8m0 4h0")
        is_open = height is None
    return PageCell(tone=trend.tone, line="".join(line), failures="".join(failures))
