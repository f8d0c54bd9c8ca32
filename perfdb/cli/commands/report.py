"""`report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from perfdb.cli import options
from perfdb.cli.options import Filter, OpenDatabase
from perfdb.cli.output import print_sheet, progress_bar


def report(
    database: OpenDatabase,
    where: Filter,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="A page (.html), or one chart (.svg, .png).")
    ] = "report.html",
    commit: Annotated[str, typer.Option(metavar="A..B", help="Begin with the comparison of two commits.")] = "",
    chart: Annotated[
        Literal["history", "frontier", "bars"] | None,
        typer.Option(help="What a picture shows; by default the first of these that the results allow."),
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="The heading of the page or picture.")] = "",
    ref: options.Ref = None,
) -> None:
    """Write a page to send to a colleague, or a chart for a slide.

    The page is one file, and opens offline.

    \b
    Example:
      perfdb report -o report.html
      perfdb report -o pr.html --commit main...HEAD
      perfdb report -o chart.png bert hw:h100 metric=throughput
    """
    from perfdb.report.web.files import check_target

    check_target(Path(output), chart or "")
    with progress_bar("Judging") as progress:
        found = database.report(where, commit=commit, ref=ref, progress=progress)
    print_sheet([f"Wrote {output}: {found.save(output, title=title, chart=chart or '')}"])


COMMANDS = {"report": report}
