"""hyperfine's `--export-markdown`, alone or within a page."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.hyperfine.json import joined_to_json
from perfdb.ingest.formats.general.hyperfine.runs import QUANTITIES, WALL, displayed_run, figures, numbered
from perfdb.ingest.tables.boxes import TextTable, tables_and_lines
from perfdb.ingest.text.numbers import NUMBER
from perfdb.records import Result, Run

_LABELS = "|".join(QUANTITIES)
_SIGNATURE = re.compile(rf"Command +\| +Mean (?:(?:{_LABELS}) )?\\?\[|\] +\| +Max \[\w+\] +\| +Relative")
_COLUMN = re.compile(rf"(Mean|Min|Max|Min…Max)(?: ({_LABELS}))? \\?\[(\w+)\\?\]")
_CELL = re.compile(rf"\**({NUMBER})\**(?:…({NUMBER})| *±.*)?")


def _runs(document: Document) -> Iterator[Run]:
    for table in tables_and_lines(document.lines(), typed=not document.ends_mid_line):
        if isinstance(table, TextTable) and _SIGNATURE.search(" | ".join(table.header)):
            yield from _rows(table, document)


def _rows(table: TextTable, document: Document) -> Iterator[Run]:
    """People rename the command's column, or split it into several. The first is the name, and the others params."""
    naming = list(takewhile(lambda label: not _COLUMN.fullmatch(label), table.header))
    for line, cells in table.rows:
        row = dict(zip(table.header, cells, strict=False))
        results = [figure for label, cell in row.items() for figure in _in_cell(label, cell, line)]
        if results and naming and cells[0] and len(cells) <= len(table.header):
            run = displayed_run(cells[0].replace("\\|", "|"), results, line)
            yield replace(run, params={**run.params, **{label.lower(): row[label] for label in naming[1:]}})
        else:
            document.warn("the row does not fit its header. Kept the other rows.", line)


def _in_cell(label: str, cell: str, line: int) -> Iterator[Result]:
    if (column := _COLUMN.fullmatch(label)) and (values := _CELL.fullmatch(cell)):
        for statistic, value in zip(column[1].lower().split("…"), filter(None, values.groups()), strict=False):
            yield from figures(QUANTITIES.get(column[2], WALL), statistic, value, column[3], label, line)


FORMAT = Format(
    name="hyperfine-markdown",
    summary="hyperfine --export-markdown: the mean, least and greatest time of each command",
    recognise=lambda document: document.mentions(" Mean ") and bool(_SIGNATURE.search(document.sample)),
    parse=lambda document: joined_to_json(numbered(_runs(document)), document),
)
