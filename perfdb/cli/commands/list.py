"""`list`, `show` and `export`."""

import sys
from typing import Annotated, Literal

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer, stdout, terminal_width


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
    width = terminal_width(sys.stdout) if format == OutputFormat.TABLE else None
    print_answer(found, lambda answer: listing_sheet(answer, width), format)


def show(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN | FILTER...", help="A run's id or its start; or a filter, for its latest run."),
    ] = None,
    where: options.Where = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Show one run, with the log lines behind its numbers.

    \b
    Example:
      perfdb show 7f3a91c0
      perfdb show bert hw:h100 batch=8 commit:v1.2
    """
    from perfdb.report.layouts.show import run_detail_sheet

    with perfdb.open(db) as database:
        print_answer(database.show(options.joined(words, where)), run_detail_sheet, format)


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


COMMANDS = {"list": list_series, "show": show, "export": export}
