"""`changes`."""

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer, progress_bar


def changes(
    words: options.Words = None,
    where: options.Where = None,
    everything: options.Everything = False,
    ref: options.Ref = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """List the steps and drift in every history, worst first.

    \b
    Example:
      perfdb changes
      perfdb changes is:worse since:7d
    """
    from perfdb.report.layouts.changes import changes_sheet

    with perfdb.open(db) as database, progress_bar("Judging") as progress:
        found = database.changes(options.joined(words, where), ref=ref, progress=progress)
    print_answer(found, lambda answer: changes_sheet(answer, everything=everything), format)


COMMANDS = {"changes": changes}
