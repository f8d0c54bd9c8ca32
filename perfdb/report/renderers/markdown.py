"""Writes a sheet as Markdown, without its charts. Names from logs are escaped, so that none makes a link or a tag."""

import re
from collections.abc import Callable
from itertools import zip_longest
from typing import Any

from perfdb.report.renderers.cells import written
from perfdb.report.sheet import Block, Sheet, Table, TableCell, Toned, Verbatim
from perfdb.safety.text import plain

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>=]|^[-+](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# A zero-width space keeps GitHub from reading a mention, an issue's number or an address.
_AUTOLINKED = re.compile(r"(@|#(?=\d)|:(?=//)|\bwww(?=\.))")
_LONGEST_COMMENT = 65_000
"""GitHub refuses a comment of more than 65,535 characters; this leaves a workflow room for a line of its own."""


def render_markdown(sheet: Sheet) -> str:
    """The sheet as GitHub's Markdown."""
    return "\n\n".join(filter(None, map(_block, sheet))) + "\n"


def pull_request_comment(lay_out: Callable[[int], Sheet]) -> str:
    """Markdown short enough for a comment. `lay_out` is given the most rows that it may show, worst first."""
    most = 1000
    while len((text := render_markdown(lay_out(most))).encode()) > _LONGEST_COMMENT and most:
        most = most * 2 // 3
    return text


def _escaped(text: str) -> str:
    return _AUTOLINKED.sub("\\1\u200b", _MARKUP.sub(r"\\\g<0>", plain(text).strip()).translate(_ENTITIES))


def _block(block: Block) -> str:
    if isinstance(block, Verbatim):
        numbered = zip_longest(block.lines, block.numbers)
        return "\n".join(f"    {f'{number:>6}  ' if number else ''}{plain(line)}" for line, number in numbered)
    if isinstance(block, Table):
        return _table(block) if block.rows else ""
    return _cell(block) if isinstance(block, str | Toned) else ""


def _table(table: Table[Any]) -> str:
    cells = [list(map(_cell, row.cells)) for row in table.rows]
    shown = [at for at in range(len(table.columns)) if any(row[at] for row in cells)]
    rows = [
        [_escaped(table.columns[at].title) for at in shown],
        ["--:" if table.columns[at].numeric else "---" for at in shown],
        *([row[at] for at in shown] for row in cells),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: TableCell) -> str:
    text, tone = written(cell)
    return f"**{_escaped(text)}**" if tone in ("bad", "strong") and text.strip() else _escaped(text)
