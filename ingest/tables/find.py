"""The tables of a file, whatever its kind."""

from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.structured.nested import is_json, is_yaml, nested_table
from perfdb.ingest.tables import delimited
from perfdb.ingest.tables.markdown_pages import placed_tables
from perfdb.ingest.tables.table import Table, TableRow, table_of


def tables_in(document: Document, path: str = "") -> Iterator[Table]:
    """Each table of a CSV file, a page or a log; of JSON or YAML, the objects at `path`."""
    if is_json(document) or is_yaml(document):
        yield nested_table(document, path)
    elif header := delimited.any_header(document):
        yield _delimited_table(document, header)
    else:
        for placed in placed_tables(document):
            titles = [placed.lead, *(section.title for section in placed.section.outward())]
            yield table_of(placed.table.header, placed.table.rows, titles, placed.section.title)


def _delimited_table(document: Document, header: delimited.Header) -> Table:
    above = document.sample.split("\n", header.line)[: header.line - 1]
    titles = [title for line in reversed(above) if (title := line.strip(f'#" {header.separator}'))]
    return Table(lambda: (TableRow(*row) for row in delimited.rows(document, header)), titles)
