"""Lays out how a file's fields are read."""

from typing import get_args

from perfdb.ingest.rules.tables.rule import Role
from perfdb.queries.files.fields import FieldRow, Fields
from perfdb.records import Run
from perfdb.report.sheet import Column, Row, Sheet, Table, TableCell, Toned
from perfdb.terms.params import show_params
from perfdb.terms.units import show_value

_COLUMNS = (
    Column("field", shrinks=True),
    Column("role"),
    Column("stored as", shrinks=True, cut="end"),
    Column("unit"),
    Column("better"),
    Column("cells", shrinks=True, cut="end", drop=1),
)
_MEANINGS = {
    "result": "A measured figure, with a unit and a direction",
    "param": "Defines the work. Rows that differ in it are never compared",
    "benchmark": "The name of the model or the test",
    "backend": "The stack that ran it",
    "hardware": "The device that it ran on",
    "commit": "A git commit, or any label",
    "time": "When it ran",
    "step": "Counts the samples of one run",
    "unit": "The unit of the row's results",
    "env": "Kept with the run, and shown where it differs",
    "failure": "A status or an error",
    "ignore": "Left out",
}


def fields_sheet(fields: Fields) -> Sheet:
    """Each field of a file, with its role."""
    return [fields_table(fields)]


def fields_table(fields: Fields) -> Table[FieldRow]:
    """A row for each field."""
    return Table(_COLUMNS, (Row(_cells(row), row, (row.layout, row.name)) for row in fields.rows))


def roles_table() -> Table[Role]:
    """The roles that a field may have, to choose from."""
    rows = (Row([role, Toned(_MEANINGS[role], "dim")], role, role) for role in get_args(Role))
    return Table((Column("role"), Column("meaning", shrinks=True, cut="end")), rows)


def run_in_brief(run: Run) -> tuple[list[str], list[str]]:
    """What ran, and what came of it."""
    work = [run.benchmark, run.backend, show_params(run.params), run.hardware or ""]
    figures = [f"{result.metric} {show_value(result.value, result.unit)}" for result in run.results]
    return work, [f"failed: {run.failure}", *figures] if run.failure else figures


def _cells(row: FieldRow) -> list[TableCell]:
    rule, is_result = row.rule, row.rule.role == "result"
    return [
        row.name,
        Toned(rule.role, "strong" if is_result else "dim" if rule.role in ("env", "ignore") else ""),
        " ".join([rule.name, *rule.context.values()]),
        rule.unit or Toned("none" * is_result, "dim"),
        row.better or Toned("neither" * is_result, "dim"),
        Toned(", ".join(row.cells), "dim"),
    ]
