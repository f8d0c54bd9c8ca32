"""`changes`."""

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase
from perfdb.cli.output import print_answer, progress_bar


def changes(
    database: OpenDatabase,
    where: Filter,
    everything: options.Everything = False,
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """List the steps and drift in every history, worst first.

    \b
    Example:
      perfdb changes
      perfdb changes is:worse since:7d
    """
    from perfdb.report.layouts.judge.changes import changes_sheet

    with progress_bar("Judging") as progress:
        found = database.changes(where, ref=ref, progress=progress)
    print_answer(found, lambda answer: changes_sheet(answer, everything=everything), format)


COMMANDS = {"changes": changes}
