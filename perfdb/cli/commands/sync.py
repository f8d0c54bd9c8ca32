"""`sync`."""

from typing import Annotated

import typer

from perfdb.cli.options import OpenDatabase
from perfdb.cli.output import print_sheet, progress_bar, warn


def sync(
    database: OpenDatabase,
    remote: Annotated[str, typer.Argument(metavar="[REMOTE]", help="A git remote's name or URL.")] = "origin",
    pull: Annotated[bool, typer.Option("--pull", help="Only take in; send nothing.")] = False,
    logs: Annotated[bool, typer.Option("--logs", help="Send the kept logs too, with credentials masked.")] = False,
) -> None:
    """Share results through the project's git remote.

    Takes in what others have sent, then sends what is new here. Exits 1 if the push fails.

    \b
    Example:
      perfdb sync
      perfdb sync upstream --pull
    """
    from perfdb.report.layouts.writes.merge import refusal_sheet, sync_sheet

    with progress_bar("Syncing") as progress:
        summary = database.sync(remote, pull=pull, logs=logs, progress=progress)
    print_sheet(sync_sheet(summary))
    warn(list(dict.fromkeys(map(str, summary.pulled.warnings))))
    if summary.refusal:
        warn(refusal_sheet(summary))
        raise typer.Exit(1)


COMMANDS = {"sync": sync}
