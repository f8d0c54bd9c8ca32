"""`matrix`."""

from functools import partial
from typing import Annotated

import typer

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase
from perfdb.cli.output import print_answer
from perfdb.errors import UsageError


def matrix(
    database: OpenDatabase,
    where: Filter,
    metric: Annotated[
        str | None,
        typer.Option("--metric", metavar="NAME", help="By default throughput, or latency at a fixed request rate."),
    ] = None,
    rows: Annotated[
        list[str] | None, typer.Option("--rows", metavar="KEY,...", help="What goes down. By default the benchmark.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--columns",
            metavar="KEY",
            help="What goes across: hardware, backend, benchmark, commit, host or a param. By default what varies.",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option("--baseline", metavar="NAME", help="The column that ratios are to, or part of its name."),
    ] = None,
    best: options.Best = None,
    across: Annotated[
        str | None, typer.Option("--across", metavar="KEY", help="Show scaling over a param, such as batch_size.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", "-a", help="Show every result: side experiments, tuned sizes and lone rows too.")
    ] = False,
    commit: options.AtCommit = None,
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """Show one metric by any two axes, such as models by device.

    \b
    Example:
      perfdb matrix --baseline a100
      perfdb matrix --rows benchmark --columns backend
      perfdb matrix --metric cost 'ttft_p99<500ms'
      perfdb matrix llama2-70b-99 Offline
      perfdb matrix bert --across batch_size
    """
    if across and (best or baseline or rows or columns):
        raise UsageError(
            "--across draws every size as a curve, so it takes no --rows, --columns, --best or --baseline."
        )
    if across:
        from perfdb.report.layouts.choose.scaling import scaling_sheet

        curves = database.scaling(where, across=across, metric=metric, commit=commit, ref=ref)
        print_answer(curves, scaling_sheet, format)
        return
    from perfdb.report.layouts.choose.matrix import matrix_sheet

    found = database.matrix(
        where,
        metric=metric,
        rows=options.listed(rows),
        columns=options.listed(columns),
        baseline=baseline,
        commit=commit,
        best=options.listed(best),
        everything=everything,
        ref=ref,
    )
    print_answer(found, partial(matrix_sheet, everything=everything), format)


COMMANDS = {"matrix": matrix}
