"""For a terminal too narrow for a table of verdicts, or for a sentence."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from perfdb.report.renderers.text import render_text
from perfdb.report.sheet import Sheet, Table, Toned, toned
from perfdb.safety.text import plain

_INDENT = "  "


def wrapped(lines: Iterable[str | Toned], width: int | None) -> list[Toned]:
    """Broken between words, where a terminal would break them anywhere."""
    wrap = partial(textwrap.wrap, subsequent_indent=_INDENT, break_long_words=False, break_on_hyphens=False)
    return [
        Toned(part, tone)
        for text, tone in map(toned, lines)
        for part in (wrap(plain(text), width) if width else [text])
    ]


def fits(table: Table, width: int) -> bool:
    """With nothing dropped or shortened."""
    return max(map(len, render_text([table]).splitlines()), default=0) <= width


def under_headings(table: Table, width: int) -> Sheet:
    """The first columns are verdict, benchmark and device; the last two of those become a line above their rows."""
    groups: dict[tuple[str, ...], list[Sequence[str | Toned]]] = {}
    for verdict, name, device, *rest in table.rows:
        groups.setdefault(tuple(toned(cell).text for cell in (verdict, name, device)), []).append([verdict, *rest])
    columns = [replace(column, drop=0) for column in (table.columns[0], *table.columns[3:])]
    rows, room = [row for group in groups.values() for row in group], width - len(_INDENT)
    lines = render_text([Table(columns, rows)], width=room).splitlines()
    if max(map(len, lines)) > room:
        lines = render_text([Table([table.columns[0], *table.columns[3:]], rows)], width=room).splitlines()
    sheet, remaining, previous = [Toned(_INDENT + lines[0], "dim")], iter(lines[1:]), None
    for (_, *names), group in groups.items():
        if names != previous:
            sheet += [Toned(line, "strong") for line in _lines(" · ".join(filter(None, names)), width)]
        sheet += [Toned(_INDENT + next(remaining), toned(row[0]).tone) for row in group]
        previous = names
    return sheet


def _lines(heading: str, width: int) -> list[str]:
    return textwrap.wrap(plain(heading), width, subsequent_indent=2 * _INDENT, break_on_hyphens=False)
