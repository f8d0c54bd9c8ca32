"""A sheet as Markdown. Names from logs are escaped, so that none makes a link, a mention or a tag."""

import re

from perfdb.report.sheet import Sheet, Table, Toned, Verbatim, filled_columns, toned
from perfdb.safety.text import plain

_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#>=]|^[-+](?= )")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
# A zero-width space keeps GitHub from reading a mention, an issue's number or an address.
_AUTOLINKED = re.compile(r"(@|#(?=\d)|:(?=//)|\bwww(?=\.))")


def render_markdown(sheet: Sheet) -> str:
    return "\n\n".join(filter(None, map(_block, sheet))) + "\n"


def escaped(text: str) -> str:
    return _AUTOLINKED.sub("\\1\u200b", _MARKUP.sub(r"\\\g<0>", plain(text).strip()).translate(_ENTITIES))


def _block(block: str | Toned | Table | Verbatim) -> str:
    if isinstance(block, Verbatim):
        return "\n".join(f"    {plain(line)}" for line in block.lines)
    if not isinstance(block, Table):
        return _cell(block)
    if not block.rows:
        return ""
    shown = filled_columns(block)
    rows = [
        [escaped(block.columns[i].title) for i in shown],
        ["--:" if block.columns[i].numeric else "---" for i in shown],
        *([_cell(row[i]) for i in shown] for row in block.rows),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: str | Toned) -> str:
    text, tone = toned(cell)
    return f"**{escaped(text)}**" if tone in ("bad", "strong") and text.strip() else escaped(text)
