"""`matrix`."""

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
        str | None, typer.Option("--metric", metavar="NAME", help="By default, the one that most devices have.")
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option("--baseline", metavar="MODEL", help="The device that ratios are to, or part of its name."),
    ] = None,
    best: options.Best = None,
    across: Annotated[
        str | None, typer.Option("--across", metavar="KEY", help="Show scaling over a param, such as batch_size.")
    ] = None,
    commit: Annotated[
        str | None, typer.Option("--commit", metavar="NAME", help="Results at this commit, not the latest ones.")
    ] = None,
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """Show benchmarks by hardware, or how they scale with a param.

    \b
    Example:
      perfdb matrix --baseline a100
      perfdb matrix --best batch_size --where 'latency_p99<10ms'
      perfdb matrix llama2-70b-99 Offline
      perfdb matrix bert --across batch_size
    """
    if across and (best or baseline):
        raise UsageError("--across shows every size of each device, so it takes neither --best nor --baseline.")
    if across:
        from perfdb.report.layouts.scaling import scaling_sheet

        curves = database.scaling(where, across=across, metric=metric, commit=commit, ref=ref)
        print_answer(curves, scaling_sheet, format)
    else:
        from perfdb.report.layouts.matrix import matrix_sheet

        found = database.matrix(
            where, metric=metric, baseline=baseline, commit=commit, best=options.listed(best), ref=ref
        )
        print_answer(found, matrix_sheet, format)


COMMANDS = {"matrix": matrix}
