"""`sources`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def sources(
    words: options.Words = None,
    where: options.Where = None,
    runs: Annotated[bool, typer.Option("--runs", help="List the runs in the files.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="The most rows to list.")] = 5000,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """List the ingested files, and why others were skipped.

    \b
    Example:
      perfdb sources is:failed
      perfdb sources --runs source:nightly/
    """
    from perfdb.api.internal import Workbench
    from perfdb.report.layouts.sources import runs_sheet, sources_sheet

    with perfdb.open(db) as database:
        if runs:
            print_answer(Workbench(database).runs(options.joined(words, where), limit=limit), runs_sheet, format)
        else:
            print_answer(database.sources(options.joined(words, where), limit=limit), sources_sheet, format)


COMMANDS = {"sources": sources}
