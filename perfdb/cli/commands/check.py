"""`check`, and the two commands that tell it what to expect: `accept` and `golden`."""

from functools import partial
from typing import Annotated, Literal

import typer

from perfdb.cli import options, output
from perfdb.cli.commands.compare import Asked, Confirm, check_can_confirm, measured_again, print_comparison
from perfdb.cli.options import Format, OpenDatabase, WhereOnly
from perfdb.cli.output import print_answer


def check(
    database: OpenDatabase,
    question: Asked,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="KIND,...", help="Let these pass: failed, missing, suspects, unmatched.")
    ] = None,
    confirm: Confirm = False,
    everything: options.Everything = False,
    format: Annotated[Literal["table", "json", "csv", "markdown", "junit"], options.FORMAT] = "table",
) -> None:
    """Gate a change: compare, and say by the exit code if it passes.

    Exits 1 on a confirmed regression, a failed or vanished series, a broken budget, or a file that cannot be read.
    Exits 3 if it cannot tell: nothing was compared, a loss is not confirmed, or a rule matches no result.

    \b
    Example:
      perfdb check --commit main...HEAD --format markdown
      perfdb check old-logs/ new-logs/ --tolerance 3% --allow missing
    """
    from perfdb.report.layouts.judge.check import gate_sheet

    check_can_confirm(question, confirm)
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


def accept(
    database: OpenDatabase,
    where: WhereOnly,
    commit: Annotated[str, typer.Option(metavar="A..B", help="The comparison whose regressions are meant.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why they are accepted.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Withdraw the acceptance.")] = False,
    best: options.Best = None,
    format: Format = "table",
) -> None:
    """Record that a regression is meant, so that `check` passes it.

    \b
    Example:
      perfdb accept --commit main...HEAD --where bert --reason 'Caches the mask'
    """
    from perfdb.report.layouts.judge.check import accepted_sheet

    accepted = database.accept(commit, reason=reason, best=options.listed(best), where=where, undo=undo)
    print_answer(accepted, accepted_sheet, format)


def golden(
    database: OpenDatabase,
    where: WhereOnly,
    commit: Annotated[str, typer.Option(metavar="NAME", help="The good commit; by default the latest results.")] = "",
    dry_run: options.DryRun = False,
    format: Format = "table",
) -> None:
    """Write golden values, for `check` to hold later results to.

    A result may be three deviations worse than its golden mean, and memory 10% larger.

    \b
    Example:
      perfdb golden --commit v1.4 --where 'metric=throughput,memory_peak'
    """
    from perfdb.report.layouts.judge.check import golden_sheet

    print_answer(database.golden(commit, where=where, dry_run=dry_run), golden_sheet, format)


COMMANDS = {"check": check, "accept": accept, "golden": golden}
