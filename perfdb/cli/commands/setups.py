"""`setups`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def setups(
    words: options.Words = None,
    where: options.Where = None,
    name: Annotated[str | None, typer.Option(metavar="KEY", help="Give their param this name.")] = None,
    repeats: Annotated[bool, typer.Option("--repeats", help="Take them as repeats of one setup.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back --name and --repeats.")] = False,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """List the setups that ingest told apart, or overrule it.

    Runs whose paths, settings or versions differ at one commit get a param, so that they are not taken as repeats.

    \b
    Example:
      perfdb setups
      perfdb setups setup:rocm --name build
      perfdb setups setup=morning,evening --repeats
    """
    from perfdb.report.layouts.setups import setups_sheet

    with perfdb.open(db) as database:
        answer = database.setups(options.joined(words, where), name=name, repeats=repeats, undo=undo)
    print_answer(answer, setups_sheet, format)


COMMANDS = {"setups": setups}
