"""`accept`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def accept(
    commit: Annotated[str, typer.Option(metavar="A..B", help="The comparison whose regressions are meant.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why they are accepted.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the acceptance.")] = False,
    best: options.Best = None,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Record that a regression is meant, so that `check` passes it.

    \b
    Example:
      perfdb accept --commit main...HEAD --where bert --reason 'Caches the mask'
    """
    from perfdb.report.layouts.check import accepted_sheet

    with perfdb.open(db) as database:
        accepted = database.accept(
            commit, reason=reason, best=options.listed(best), where=options.joined(where), undo=undo
        )
    print_answer(accepted, accepted_sheet, format)


COMMANDS = {"accept": accept}
