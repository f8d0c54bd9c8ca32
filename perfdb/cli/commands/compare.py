"""`compare`, and the options that `check` shares with it."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perfdb.cli import options, output
from perfdb.cli.groups import From
from perfdb.cli.options import Format, OpenDatabase
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.api.database import Database
    from perfdb.queries.answer import Answer
    from perfdb.queries.compare.answer import Comparison
    from perfdb.report.sheet import Sheet


Confirm = Annotated[bool, typer.Option("--confirm", help="Re-run the suspects that perfdb launched, and settle them.")]
Commits = Annotated[
    str,
    typer.Option(
        metavar="A..B",
        help="Two commits. A...B starts at their merge base; B alone is set against the measured commit before it.",
    ),
]
Devices = Annotated[str, typer.Option(metavar="X..Y", help="Two devices, by any unique part of a name.")]
By = Annotated[str, typer.Option(metavar="KEY=X..Y", help="Two values of a param, backend, library version or date.")]


def _question(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[OLD NEW | FILTER...]",
            help="Two logs or folders; or, after --commit, --hardware or --by, a filter.",
        ),
    ] = None,
    commit: Commits = "",
    hardware: Devices = "",
    by: By = "",
    best: options.Best = None,
    tolerance: Annotated[
        str, typer.Option(metavar="PERCENT", help="The change that does not matter, such as 3%.")
    ] = "",
    where: options.Where = None,
) -> dict[str, Any]:
    """Turns what was typed into the arguments of `Database.compare`."""
    return sides_of(words, commit, hardware, by, where) | {"best": options.listed(best), "tolerance": tolerance or None}


def sides_of(words: list[str] | None, commit: str, hardware: str, by: str, where: list[str] | None) -> dict[str, Any]:
    """The arguments that name two sides: either `paths`, or an axis and a filter."""
    if commit or hardware or by or not words:
        if words and len(words) == 2 and all(map(os.path.exists, words)):
            raise UsageError(
                "Give two paths, or else --commit, --hardware or --by. If these are a filter, use --where."
            )
        return {"commit": commit, "hardware": hardware, "by": by, "where": options.joined(words, where)}
    if len(words) == 1 and ".." in words[0]:
        raise UsageError(f"To compare commits, write: --commit {words[0]}")
    if len(words) != 2:
        raise UsageError("Give two paths, or else --commit, --hardware or --by. With paths, a filter follows --where.")
    if not any(word == "-" or "/" in word or os.path.lexists(word) for word in words):
        raise UsageError(f"Neither {' nor '.join(words)} is a file or folder. For commits: --commit {'..'.join(words)}")
    return {"paths": tuple(words), "where": options.joined(where)}


Asked = Annotated[dict[str, Any], From(_question)]


def compare(
    database: OpenDatabase,
    question: Asked,
    confirm: Confirm = False,
    everything: options.Everything = False,
    format: Format = "table",
) -> None:
    """Compare two commits, devices, settings or logs.

    \b
    Example:
      perfdb compare --commit main...HEAD
      perfdb compare bert --hardware A100..H100 --best batch_size
      perfdb compare --by precision=fp32..int8
      perfdb compare before.log after.log
    """
    from perfdb.report.layouts.judge.compare import comparison_sheet

    check_can_confirm(question, confirm)
    found = database.compare(**question)
    if confirm and measured_again(database, found):
        found = database.compare(**question)
    print_comparison(found, partial(comparison_sheet, found), everything, format)
    if found.unreadable:
        raise typer.Exit(1)


def check_can_confirm(question: Asked, confirm: bool) -> None:
    """Refuse --confirm unless the question is about two commits alone."""
    if confirm and (not question.get("commit") or question["by"] or ".." in question["hardware"]):
        raise UsageError("--confirm measures two commits again, so it needs --commit A..B and no other axis.")


def measured_again(database: Database, comparison: Comparison) -> bool:
    """Re-runs the suspects, and says whether any ran. The runners are loaded only now."""
    from perfdb.cli.launching import confirm_suspects

    return confirm_suspects(database, comparison)


def print_comparison(answer: Answer, lay_out: Callable[..., Sheet], everything: bool, format: str) -> None:
    """Prints the answer of `compare` or `check`. Markdown is cut to fit a pull request's comment."""
    if format == "markdown":
        from perfdb.report.renderers.markdown import pull_request_comment

        with output.stdout() as stream:
            stream.write(pull_request_comment(lambda most: lay_out(everything=everything, most_rows=most)))
    else:
        output.print_answer(answer, lambda _: lay_out(everything=everything), format)


COMMANDS = {"compare": compare}
