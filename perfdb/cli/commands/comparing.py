"""`compare` and `check`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

import perfdb
from perfdb.cli import options, output
from perfdb.cli.options import OutputFormat
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.api.database import Database
    from perfdb.queries.answer import Answer
    from perfdb.queries.comparison import Comparison
    from perfdb.report.comparison_table import Room
    from perfdb.report.sheet import Sheet


class GateFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    JUNIT = "junit"


Paths = Annotated[list[str] | None, typer.Argument(metavar="[OLD NEW]", help="Two logs or two folders.")]
Commits = Annotated[
    str,
    typer.Option(
        "--commit",
        metavar="A..B",
        help="Two commits. A...B starts at their merge base; B alone is set against the measured commit before it.",
    ),
]
Devices = Annotated[str, typer.Option("--hardware", metavar="X..Y", help="Two devices, by any unique part of a name.")]
By = Annotated[
    str, typer.Option("--by", metavar="KEY=X..Y", help="Two values of a param, backend, library version or date.")
]
Best = Annotated[
    list[str] | None, typer.Option("--best", metavar="KEY", help="Take each side's best over this tuned param.")
]
Tolerance = Annotated[
    str, typer.Option("--tolerance", metavar="PERCENT", help="The change that does not matter, such as 3%.")
]
Confirm = Annotated[bool, typer.Option("--confirm", help="Re-run the suspects that perfdb launched, and settle them.")]
Everything = Annotated[bool, typer.Option("--all", "-a", help="List every row, the unchanged ones too.")]


def compare(
    paths: Paths = None,
    commit: Commits = "",
    hardware: Devices = "",
    by: By = "",
    best: Best = None,
    tolerance: Tolerance = "",
    confirm: Confirm = False,
    everything: Everything = False,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Say what got worse or better between two commits, devices, settings or logs.

    \b
    Example:
      perfdb compare --commit main...HEAD
      perfdb compare --hardware A100..H100 --best batch_size
      perfdb compare --by precision=fp32..int8
      perfdb compare before.log after.log
    """
    from perfdb.report.comparison import comparison_sheet

    two = _two_paths(paths, commit, hardware, by, confirm=confirm)
    with perfdb.open(db) as database:
        ask = (
            partial(database.compare_paths, *two)
            if two
            else partial(database.compare, commit, hardware=hardware, by=by)
        )
        ask = partial(ask, best=",".join(best or ()), where=options.joined(where), tolerance=_share(tolerance))
        found = ask()
        if confirm and _measured_again(database, found):
            found = ask()
    _print(found, partial(comparison_sheet, found), everything, format)


def check(
    paths: Paths = None,
    commit: Commits = "",
    hardware: Devices = "",
    by: By = "",
    best: Best = None,
    tolerance: Tolerance = "",
    allow: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="Let these pass: failed, missing, suspects.")
    ] = None,
    confirm: Confirm = False,
    everything: Everything = False,
    where: options.Where = None,
    format: Annotated[GateFormat, typer.Option("--format", "-f", help="How to print the answer.")] = GateFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Gate a change: fail on confirmed regressions, failed or vanished series, and broken budgets.

    Exits 0 if it passes, 1 if it fails, and 3 if it cannot tell: nothing was compared, or there are only suspects.

    \b
    Example:
      perfdb check --commit main...HEAD --format markdown
      perfdb check old-logs/ new-logs/ --tolerance 3% --allow missing
    """
    from perfdb.report.gate import gate_sheet

    two = _two_paths(paths, commit, hardware, by, confirm=confirm)
    kinds = [kind.strip() for given in allow or () for kind in given.split(",")]
    with perfdb.open(db) as database:
        ask = partial(database.check_paths, *two) if two else partial(database.check, commit, hardware=hardware, by=by)
        ask = partial(ask, best=",".join(best or ()), where=options.joined(where), tolerance=_share(tolerance))
        gate = ask(allow=kinds)
        if confirm and _measured_again(database, gate.comparison):
            gate = ask(allow=kinds)
    if format == "junit":
        from perfdb.report.junit import render_junit

        with output.stdout() as stream:
            stream.write(render_junit(gate))
    else:
        _print(gate, partial(gate_sheet, gate), everything, format)
    raise typer.Exit(gate.exit_code)


def _two_paths(
    paths: list[str] | None, commit: str, hardware: str, by: str, *, confirm: bool
) -> tuple[str, str] | None:
    axis = commit or hardware or by
    if confirm and (not commit or by or ".." in hardware):
        raise UsageError("--confirm measures two commits again, so it needs --commit A..B and no other axis.")
    if not paths:
        return None
    if len(paths) == 1 and ".." in paths[0] and not axis:
        raise UsageError(f"To compare commits, write: --commit {paths[0]}")
    if len(paths) != 2 or axis:
        raise UsageError("Give two paths, or else --commit, --hardware or --by. A filter goes after --where.")
    return paths[0], paths[1]


def _share(tolerance: str) -> float | None:
    from perfdb.settings.gate import percentage

    share = percentage(tolerance)
    if tolerance and share is None:
        raise UsageError(f"--tolerance takes a percentage, as in --tolerance 3%; got {tolerance}.")
    return share


def _measured_again(database: Database, comparison: Comparison) -> bool:
    from perfdb.cli.launching import confirm_suspects

    return confirm_suspects(database, comparison)


def _print(answer: Answer, lay_out: Callable[[Room], Sheet], everything: bool, format: str) -> None:
    from perfdb.report.comparison_table import Room
    from perfdb.report.pull_request import pull_request_comment

    if format == "markdown":
        with output.stdout() as stream:
            stream.write(pull_request_comment(lay_out, everything=everything))
    else:
        output.print_answer(
            answer, lambda _: lay_out(Room(everything, width=output.terminal_width(sys.stdout))), format
        )


COMMANDS = {"compare": compare, "check": check}
