"""`merge` and `doctor`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer, print_sheet, progress_bar, warn


def merge(
    others: Annotated[
        list[str], typer.Argument(metavar="DB...", help="Paths or postgresql:// URLs. They are only read.")
    ],
    dry_run: options.DryRun = False,
    db: options.Db = None,
) -> None:
    """Take in other databases, in any order, any number of times.

    \b
    Example:
      perfdb merge shards/*.db
    """
    from perfdb.report.layouts.merge import merge_sheet

    with perfdb.open(db) as database, progress_bar("Merging") as progress:
        summary = database.merge(*others, dry_run=dry_run, progress=progress)
    print_sheet(merge_sheet(summary))
    warn(list(dict.fromkeys(map(str, summary.warnings))))


def doctor(format: options.Format = OutputFormat.TABLE, db: options.Db = None) -> None:
    """Check the database, perfdb.yaml and what is installed.

    \b
    Example:
      perfdb doctor --db team.db
    """
    from perfdb.report.layouts.merge import diagnosis_sheet

    with perfdb.open(db) as database:
        diagnosis = database.doctor()
    print_answer(diagnosis, diagnosis_sheet, format)
    if diagnosis.faults:
        raise typer.Exit(2)


COMMANDS = {"merge": merge, "doctor": doctor}
