"""`why`."""

from functools import partial
from typing import Annotated

import typer

import perfdb
from perfdb.cli import options, output
from perfdb.cli.commands.compare import By, Commits, Devices, question_of
from perfdb.cli.options import OutputFormat


def why(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BASE HEAD | FILTER...]", help="Two profiles; or, after --commit, --hardware or --by, a filter."
        ),
    ] = None,
    commit: Commits = "",
    hardware: Devices = "",
    by: By = "",
    everything: options.Everything = False,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Say why it is slower: rank what accounts for the change between two profiles.

    \b
    Example:
      perfdb why before.json.gz after.json.gz
      perfdb why --commit main..HEAD bert
      perfdb why --by precision=fp32..int8 resnet50
    """
    from perfdb.report.layouts.why import explanation_sheet

    question = question_of(words, commit, hardware, by, None, "", where, confirm=False)
    del question["best"], question["tolerance"]
    with perfdb.open(db) as database:
        explanation = database.why(**question)
    output.print_answer(explanation, partial(explanation_sheet, everything=everything), format)


COMMANDS = {"why": why}
