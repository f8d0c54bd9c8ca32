"""`export`."""

from typing import Annotated, Literal

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.output import stdout


def export(
    words: options.Words = None,
    where: options.Where = None,
    format: Annotated[
        Literal["jsonl", "json", "csv"], typer.Option("--format", "-f", help="How to print the rows.")
    ] = "jsonl",
    db: options.Db = None,
) -> None:
    """Print every result, in a form that ingest reads back whole.

    \b
    Example:
      perfdb export --where since:30d > results.jsonl
    """
    from perfdb.report.renderers.json_csv import write_csv, write_json, write_json_lines

    writers = {"jsonl": write_json_lines, "json": write_json, "csv": write_csv}
    with perfdb.open(db) as database, stdout() as stream:
        writers[format](database.export(options.joined(words, where)), stream)


COMMANDS = {"export": export}
