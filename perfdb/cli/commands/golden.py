"""`golden`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def golden(
    commit: Annotated[str, typer.Option(metavar="NAME", help="The good commit; by default the latest results.")] = "",
    dry_run: options.DryRun = False,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Write golden values, for `check` to hold later results to.

    A result may be three deviations worse than its golden mean, and memory 10% larger.

    \b
    Example:
      perfdb golden --commit v1.4 --where 'metric=throughput,memory_peak'
    """
    from perfdb.report.layouts.check import golden_sheet

    with perfdb.open(db) as database:
        found = database.golden(commit, where=options.joined(where), dry_run=dry_run)
    print_answer(found, golden_sheet, format)


COMMANDS = {"golden": golden}
