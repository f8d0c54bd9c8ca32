"""hyperfine's `--export-csv`. The first version writes seconds; the second has a column for each quantity's unit."""

from collections.abc import Iterator, Mapping

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.hyperfine.json import joined_to_json
from perfdb.ingest.formats.general.hyperfine.runs import FIRST_FIELDS, QUANTITIES, command_run, figures, numbered
from perfdb.ingest.tables import delimited
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Result, Run


def _is_header(names: set[str]) -> bool:
    is_second = any(f"{quantity}_unit" in names for quantity in QUANTITIES.values())
    return "command" in names and (is_second or {"mean", "stddev", "user", "system"} <= names)


def _header(document: Document) -> delimited.Header | None:
    return delimited.find_header(document, _is_header) if "stddev" in document.opening.lower() else None


def _runs(document: Document, header: delimited.Header) -> Iterator[Run]:
    columns = {
        name: label.partition("_")[2] or name
        for name, label in zip(header.names, header.labels, strict=True)
        if name.partition("_")[0] == "parameter"
    }
    for line, cells in delimited.rows(document, header, ("command", *columns)):
        scanned = {key: cells[name] for name, key in columns.items() if cells.get(name)}
        if cells.get("command") and (results := list(_results(cells, line))):
            yield command_run(cells["command"], scanned, results, line)


def _results(cells: Mapping[str, str], line: int) -> Iterator[Result]:
    for name, cell in cells.items():
        quantity, statistic = FIRST_FIELDS.get(name) or name.rpartition("_")[::2]
        if (value := number_or_none(cell)) is not None:
            yield from figures(quantity, statistic, value, cells.get(f"{quantity}_unit", "s"), name, line)


def _parse(document: Document) -> Iterator[Run]:
    header = _header(document)
    return joined_to_json(numbered(_runs(document, header) if header else ()), document)


FORMAT = Format(
    name="hyperfine-csv",
    summary="hyperfine --export-csv: the times of each command, and the params of a scan",
    recognise=lambda document: _header(document) is not None,
    parse=_parse,
)
