"""`list`."""

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def list_series(
    words: options.Words = None,
    where: options.Where = None,
    ref: options.Ref = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """List the series, each with its latest value.

    \b
    Example:
      perfdb list bert hw:h100 metric:latency
    """
    from perfdb.report.layouts.list import listing_sheet

    with perfdb.open(db) as database:
        found = database.list(options.joined(words, where), ref=ref)
    print_answer(found, listing_sheet, format)


COMMANDS = {"list": list_series}
