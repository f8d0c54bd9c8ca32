"""`formats`, laid out."""

import textwrap
from pathlib import PurePath

from perfdb.queries.formats import FormatList
from perfdb.report.sheet import Column, Sheet, Table

_COLUMNS = (Column("from"), Column("format"), Column("reads"))
_NARROWEST = 24


def formats_sheet(formats: FormatList, width: int | None = None) -> Sheet:
    """With a width, summaries are wrapped, since half of one tells little."""
    rows = [
        (row.family or PurePath(row.provider).name, row.format.name, row.format.summary.replace("`", ""))
        for row in formats.rows
    ]
    if width is None:
        return [Table(_COLUMNS, rows)]
    room = max(_NARROWEST, width - sum(max(len(row[i]) for row in rows) + 2 for i in (0, 1)))
    wrapped = [
        ("", "", line) if i else (source, name, line)
        for source, name, summary in rows
        for i, line in enumerate(textwrap.wrap(summary, room) or [""])
    ]
    return [Table(_COLUMNS, wrapped), "To teach perfdb another log: perfdb formats suggest FILE"]
