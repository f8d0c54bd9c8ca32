"""`list`, `history`, `show`, `sources`, `values`, `export` and `coverage`."""

from typing import Annotated, Literal

import typer

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase, WhereOnly
from perfdb.cli.output import print_answer, stdout


def list_series(database: OpenDatabase, where: Filter, ref: options.Ref = None, format: Format = "table") -> None:
    """List the series, each with its latest value.

    \b
    Example:
      perfdb list bert hw:h100 metric:latency
    """
    from perfdb.report.layouts.browse.list import listing_sheet

    print_answer(database.list(where, ref=ref), listing_sheet, format)


def history(database: OpenDatabase, where: Filter, ref: options.Ref = None, format: Format = "table") -> None:
    """Show a series over commits, with a chart.

    \b
    Example:
      perfdb history bert hw:h100 metric=latency
    """
    from perfdb.report.layouts.browse.history import history_sheet

    print_answer(database.history(where, ref=ref), history_sheet, format)


def show(
    database: OpenDatabase,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="RUN | FILTER...", help="A run's id or its start; or a filter, for its latest run."),
    ] = None,
    where: options.Where = None,
    format: Format = "table",
) -> None:
    """Show one run, with the log lines behind its numbers.

    \b
    Example:
      perfdb show 7f3a91c0
      perfdb show bert hw:h100 batch=8 commit:v1.2
    """
    from perfdb.report.layouts.browse.show import run_detail_sheet

    print_answer(database.show(options.joined(words, where)), run_detail_sheet, format)


def sources(
    database: OpenDatabase,
    where: Filter,
    runs: Annotated[bool, typer.Option("--runs", help="List the runs in the files.")] = False,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="The most rows to list.")] = 5000,
    format: Format = "table",
) -> None:
    """List the ingested files, and why others were skipped.

    \b
    Example:
      perfdb sources is:failed
      perfdb sources --runs source:nightly/
    """
    from perfdb.api.internal import Workbench
    from perfdb.report.layouts.files.sources import runs_sheet, sources_sheet

    if runs:
        print_answer(Workbench(database).runs(where, limit=limit), runs_sheet, format)
    else:
        print_answer(database.sources(where, limit=limit), sources_sheet, format)


def values(
    database: OpenDatabase,
    where: WhereOnly,
    key: Annotated[str, typer.Argument(metavar="[KEY]", help="A filter's key. Without one, the keys are listed.")] = "",
    ref: options.Ref = None,
    format: Format = "table",
) -> None:
    """Count the values of a key, such as hardware, commit or a param.

    \b
    Example:
      perfdb values
      perfdb values hardware --where bert
    """
    from perfdb.report.layouts.files.sources import values_sheet

    print_answer(database.values(key, where, ref=ref), values_sheet, format)


def export(
    database: OpenDatabase,
    where: Filter,
    format: Annotated[Literal["jsonl", "json", "csv"], options.FORMAT] = "jsonl",
) -> None:
    """Print every result, in a form that ingest reads back whole.

    \b
    Example:
      perfdb export --where since:30d > results.jsonl
    """
    from perfdb.report.renderers.json_csv import write_csv, write_json, write_json_lines

    writers = {"jsonl": write_json_lines, "json": write_json, "csv": write_csv}
    with stdout() as stream:
        writers[format](database.export(where), stream)


def coverage(
    database: OpenDatabase,
    where: Filter,
    commit: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count only the runs at this commit; by default, those at any.")
    ] = None,
    format: Format = "table",
) -> None:
    """Show which runs that harness files plan were measured.

    \b
    Example:
      perfdb coverage
      perfdb coverage --commit HEAD bert is:missing
    """
    from perfdb.report.layouts.browse.coverage import coverage_sheet

    print_answer(database.coverage(where, commit=commit), coverage_sheet, format)


COMMANDS = {
    "list": list_series,
    "history": history,
    "show": show,
    "sources": sources,
    "values": values,
    "export": export,
    "coverage": coverage,
}
