"""`check`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

import perfdb
from perfdb.cli import options, output
from perfdb.cli.commands.compare import (
    By,
    Commits,
    Confirm,
    Devices,
    Tolerance,
    Words,
    measured_again,
    print_comparison,
    question_of,
)


class GateFormat(StrEnum):
    """The ways to print a gate."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    JUNIT = "junit"


def check(
    words: Words = None,
    commit: Commits = "",
    hardware: Devices = "",
    by: By = "",
    best: options.Best = None,
    tolerance: Tolerance = "",
    allow: Annotated[
        list[str] | None, typer.Option(metavar="KIND,...", help="Let these pass: failed, missing, suspects, unmatched.")
    ] = None,
    confirm: Confirm = False,
    everything: options.Everything = False,
    where: options.Where = None,
    format: Annotated[GateFormat, typer.Option("--format", "-f", help="How to print the answer.")] = GateFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Gate a change: compare, and say by the exit code if it passes.

    Exits 1 on a confirmed regression, a failed or vanished series, a broken budget, or a file that cannot be read.
    Exits 3 if it cannot tell: nothing was compared, a loss is not confirmed, or a rule matches no result.

    \b
    Example:
      perfdb check --commit main...HEAD --format markdown
      perfdb check old-logs/ new-logs/ --tolerance 3% --allow missing
    """
    from perfdb.report.layouts.check import gate_sheet

    question = question_of(words, commit, hardware, by, best, tolerance, where, confirm=confirm)
    with perfdb.open(db) as database:
        gate = database.check(**question, allow=options.listed(allow))
        if confirm and measured_again(database, gate.comparison):
            gate = database.check(**question, allow=options.listed(allow))
    if format == "junit":
        from perfdb.report.renderers.junit import render_junit

        with output.stdout() as stream:
            stream.write(render_junit(gate))
    else:
        print_comparison(gate, partial(gate_sheet, gate), everything, format)
    raise typer.Exit(gate.exit_code)


COMMANDS = {"check": check}
