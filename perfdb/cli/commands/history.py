"""`history`."""

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def history(
    words: options.Words = None,
    where: options.Where = None,
    ref: options.Ref = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Show a series over commits, with a chart.

    \b
    Example:
      perfdb history bert hw:h100 metric=latency
    """
    from perfdb.report.layouts.history import history_sheet

    with perfdb.open(db) as database:
        found = database.history(options.joined(words, where), ref=ref)
    print_answer(found, history_sheet, format)


COMMANDS = {"history": history}
