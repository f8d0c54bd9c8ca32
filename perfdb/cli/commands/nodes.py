"""`nodes`."""

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase
from perfdb.cli.output import print_answer


def nodes(
    database: OpenDatabase,
    where: Filter,
    everything: options.Everything = False,
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """Rank machines against their peers, and name those that stand out.

    \b
    Example:
      perfdb nodes
      perfdb nodes hw:h100 since:7d
      perfdb nodes host=node07 --all
    """
    from perfdb.report.layouts.judge.nodes import nodes_sheet

    print_answer(database.nodes(where, ref=ref), lambda answer: nodes_sheet(answer, everything=everything), format)


COMMANDS = {"nodes": nodes}
