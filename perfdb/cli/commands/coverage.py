"""`coverage`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer

_Commit = Annotated[
    str | None,
    typer.Option("--commit", metavar="NAME", help="Count only the runs at this commit; by default, those at any."),
]


def coverage(
    words: options.Words = None,
    commit: _Commit = None,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Show which runs that harness files plan were measured.

    \b
    Example:
      perfdb coverage
      perfdb coverage --commit HEAD bert is:missing
    """
    from perfdb.report.layouts.coverage import coverage_sheet

    with perfdb.open(db) as database:
        found = database.coverage(options.joined(words, where), commit=commit)
    print_answer(found, coverage_sheet, format)


COMMANDS = {"coverage": coverage}
