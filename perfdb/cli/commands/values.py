"""`values`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer


def values(
    key: Annotated[str, typer.Argument(metavar="[KEY]", help="A filter's key. Without one, the keys are listed.")] = "",
    where: options.Where = None,
    ref: options.Ref = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Count the values of a key, such as hardware, commit or a param.

    \b
    Example:
      perfdb values
      perfdb values hardware --where bert
    """
    from perfdb.report.layouts.sources import values_sheet

    with perfdb.open(db) as database:
        print_answer(database.values(key, options.joined(where), ref=ref), values_sheet, format)


COMMANDS = {"values": values}
