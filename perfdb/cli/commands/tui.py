"""`tui`."""

import os
import sys
from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.errors import UsageError


def tui(
    words: options.Words = None,
    where: options.Where = None,
    commit: Annotated[str | None, typer.Option(metavar="A..B", help="Open on the diff of these two commits.")] = None,
    ref: options.Ref = None,
    dark: Annotated[
        bool | None, typer.Option("--dark/--light", help="The theme; by default the one last chosen with t.")
    ] = None,
    braille: Annotated[
        bool | None, typer.Option("--braille/--no-braille", help="How charts draw lines; some fonts lack braille.")
    ] = None,
    db: options.Db = None,
) -> None:
    """Open the dashboard.

    \b
    Example:
      perfdb tui
      perfdb tui --where 'bert hw:h100' --commit main..HEAD
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError(
            "The dashboard needs a terminal, for stderr too (over ssh, use ssh -t). "
            "In a script or a pipe, use perfdb list, perfdb history or perfdb compare."
        )
    from perfdb.tui.app import Dashboard

    sys.setswitchinterval(0.001)  # A key is answered in many short turns, each of which waits out a busy query's.
    with perfdb.open(db) as database:
        kept = options.joined(words, where)
        dashboard = Dashboard(
            database, where=kept, span=commit, ref=ref, names_database=bool(db), dark=dark, braille=braille
        )
        dashboard.run()
    raise typer.Exit(dashboard.return_code or 0)


COMMANDS = {"tui": tui}
