"""Lays out `formats`."""

from pathlib import PurePath

from perfdb.queries.files.formats import FormatList
from perfdb.report.sheet import Column, Sheet, Table

_COLUMNS = (Column("from"), Column("format"), Column("reads", shrinks=True, cut="wrap"))


def formats_sheet(formats: FormatList) -> Sheet:
    """Each format, with the family or file that it comes from and what it reads."""
    rows = [
        (row.family or PurePath(row.provider).name, row.format.name, row.format.summary.replace("`", ""))
        for row in formats.rows
    ]
    return [Table(_COLUMNS, rows)]
