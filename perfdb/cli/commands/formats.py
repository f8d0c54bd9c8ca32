"""`formats` and `formats suggest`."""

import sys
from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.help import Command
from perfdb.cli.options import Format
from perfdb.cli.output import print_answer, print_sheet, stdout, warn

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def formats(context: typer.Context, format: Format = "table", db: options.Db = None) -> None:
    """List the formats that ingest reads, or draft a new one.

    \b
    Example:
      perfdb formats
      perfdb formats suggest train.log > train-log.yaml
    """
    if context.invoked_subcommand:
        return
    from perfdb.report.layouts.files.formats import formats_sheet

    with perfdb.open(db) as database:
        found = database.formats()
    print_answer(found, formats_sheet, format)
    if format == "table" and sys.stdout.isatty():
        print_sheet(["To teach perfdb another log: perfdb formats suggest FILE"])
    warn([str(warning) for warning in found.warnings])


@app.command(cls=Command)
def suggest(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A results file or a log.")],
    patterns: Annotated[
        bool, typer.Option("--patterns", help="For a log: a regular expression for each number.")
    ] = False,
    db: options.Db = None,
) -> None:
    """Print how a file is understood, as a rule file to correct.

    \b
    Example:
      perfdb formats suggest results.csv > results-rule.yaml
      echo 'formats: [results-rule.yaml]' >> perfdb.yaml
      perfdb reingest
    """
    from perfdb.api.internal import Workbench

    with perfdb.open(db) as database:
        draft = Workbench(database).suggest_format(file, patterns=patterns)
    with stdout() as stream:
        stream.write(draft.text)
    if draft.known_as == "perfdb-run":
        warn(["Once perfdb.yaml names the rule, `perfdb reingest` applies it to the runs that are stored."])
    elif draft.known_as:
        warn([f"{file} is already recognised as {draft.known_as}. A rule in perfdb.yaml would take its place."])


COMMANDS = {"formats": app}
