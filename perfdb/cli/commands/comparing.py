"""`compare`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer
from perfdb.errors import UsageError


def compare(
    paths: Annotated[list[str] | None, typer.Argument(metavar="[OLD NEW]", help="Two logs or two folders.")] = None,
    commit: Annotated[str | None, typer.Option(metavar="A..B", help="The two commits.")] = None,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Say what got worse or better between two commits, or two logs.

    \b
    Example:
      perfdb compare --commit main..HEAD
      perfdb compare before.log after.log
    """
    from perfdb.report.comparison import comparison_sheet

    with perfdb.open(db) as database:
        if commit and not paths:
            comparison = database.compare(commit, where=options.joined(where))
        elif paths and len(paths) == 2 and not commit:
            comparison = database.compare_paths(*paths, where=options.joined(where))
        else:
            raise UsageError("Say what to compare: --commit A..B, or two paths.")
    print_answer(comparison, comparison_sheet, format)


COMMANDS = {"compare": compare}
