"""`show`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def show(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN | FILTER...", help="A run's id or its start; or a filter, for its latest run."),
    ] = None,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Show one run, with the log lines behind its numbers.

    \b
    Example:
      perfdb show 7f3a91c0
      perfdb show bert hw:h100 batch=8 commit:v1.2
    """
    from perfdb.report.layouts.show import run_detail_sheet

    with perfdb.open(db) as database:
        print_answer(database.show(options.joined(words, where)), run_detail_sheet, format)


COMMANDS = {"show": show}
