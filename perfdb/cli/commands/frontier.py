"""`frontier`."""

from functools import partial
from typing import Annotated

import typer

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase
from perfdb.cli.output import print_answer


def frontier(
    database: OpenDatabase,
    where: Filter,
    x: Annotated[
        str | None,
        typer.Option("--x", metavar="METRIC", help="Across. By default latency, or for a server throughput_per_user."),
    ] = None,
    y: Annotated[
        str | None,
        typer.Option("--y", metavar="METRIC", help="Up. By default throughput, or for a server throughput_per_device."),
    ] = None,
    everything: options.Everything = False,
    commit: options.AtCommit = None,
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """Draw a trade-off, and name the best setup under a limit.

    \b
    Example:
      perfdb frontier llama
      perfdb frontier --y cost 'ttft_p99<500ms'
      perfdb frontier --x latency --y accuracy
    """
    from perfdb.report.layouts.choose.frontier import frontier_sheet

    found = database.frontier(where, x=x, y=y, commit=commit, ref=ref)
    print_answer(found, partial(frontier_sheet, everything=everything), format)


COMMANDS = {"frontier": frontier}
