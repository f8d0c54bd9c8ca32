"""`ingest` and `add`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from perfdb.cli import options
from perfdb.cli.groups import From
from perfdb.cli.options import OpenDatabase
from perfdb.cli.output import print_sheet, progress_bar, warn
from perfdb.errors import UsageError
from perfdb.safety.text import count

if TYPE_CHECKING:
    from perfdb.writes.ingest.summary import IngestSummary


def _context(
    commit: options.Commit = None,
    hardware: options.Hardware = None,
    backend: options.Backend = None,
    param: options.Params = None,
    env: options.Env = None,
) -> dict[str, Any]:
    params, facts = options.pairs("--param", param), options.pairs("--env", env)
    return {"commit": commit, "hardware": hardware, "backend": backend, "params": params, "env": facts}


Stated = Annotated[dict[str, Any], From(_context)]
"""What the user says of the runs, as the API's keywords."""


def ingest(
    database: OpenDatabase,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders, archives, or - for stdin.")],
    context: Stated,
    benchmark: Annotated[str | None, typer.Option(metavar="NAME", help="The benchmark's name.")] = None,
    format: Annotated[
        str | None, typer.Option("--as", metavar="FORMAT", help="Read every file as this format.")
    ] = None,
    spec: Annotated[str | None, typer.Option(metavar="FILE", help="The harness file to read the logs by.")] = None,
    again: Annotated[bool, typer.Option("--again", help="Store known bytes as another run.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Let flags override what a file states.")] = False,
    no_source: Annotated[bool, typer.Option("--no-source", help="Keep no copy of the files.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep following the files, until Ctrl-C.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 if a file holds no result.")] = False,
    verbose: Annotated[bool, typer.Option("--verbose", "-v", help="List every file in the summary.")] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Store the results in logs, folders and archives.

    Files that are already known add nothing. Exits 1 if a file cannot be read; the others are stored.

    \b
    Example:
      perfdb ingest logs/ --commit HEAD --hardware "A100 80GB"
    """
    given: dict[str, Any] = {**context, "benchmark": benchmark, "format": format, "spec": spec, "force": force}
    given["keep_source"] = not no_source
    if watch and (again or dry_run):
        raise UsageError("--watch does not go with --again or --dry-run.")
    if watch:
        from perfdb.api.internal import Workbench

        _follow(Workbench(database).watch(*paths, **given), verbose)
        return
    with progress_bar("Reading") as progress:
        summary = database.ingest(*paths, **given, again=again, dry_run=dry_run, progress=progress)
    _print_summary(summary, verbose=verbose, paths=paths)
    named = benchmark or any(context.values())
    if not (summary.added or summary.updated):
        if summary.removed_files:
            files = count(summary.removed_files, "file")
            print_sheet([f"The runs of {files} were deleted with `perfdb rm`. To store them anew, add --again."])
        if named and summary.known_files > summary.removed_files and not summary.warnings:
            print_sheet(["A flag only fills a known file's blanks. Use `perfdb edit`, or --again for another run."])
    if summary.unreadable or (strict and (summary.no_result or not summary.files)):
        raise typer.Exit(1)


def add(
    database: OpenDatabase,
    benchmark: Annotated[str, typer.Argument(metavar="BENCHMARK", help="The benchmark's name.")],
    metric: Annotated[str, typer.Argument(metavar="METRIC", help="The metric's name, such as latency.")],
    values: Annotated[list[str], typer.Argument(metavar="VALUE...", help="One number for each run.")],
    context: Stated,
    unit: Annotated[str, typer.Option("--unit", metavar="UNIT", help="Their unit, such as ms or samples/s.")] = "",
    better: Annotated[
        Literal["higher", "lower"] | None,
        typer.Option(help="Which way is better, for a metric that perfdb does not know."),
    ] = None,
    time: Annotated[str | None, typer.Option(metavar="DATE", help="When they were measured.")] = None,
    dry_run: options.DryRun = False,
) -> None:
    """Store numbers that you type or paste, one run each.

    \b
    Example:
      perfdb add bert latency 4.11 4.08 4.13 --unit ms --commit v1.2
    """
    if strays := [word for word in (benchmark, metric, *values) if word.startswith("--")]:
        raise UsageError(f"There is no option {strays[0].partition('=')[0]}. `perfdb add --help` lists them.")
    summary = database.add(benchmark, metric, values, unit=unit, better=better, time=time, dry_run=dry_run, **context)
    from perfdb.report.layouts.writes.ingest import added_sheet

    print_sheet(added_sheet(summary))


def _follow(looks: Iterator[IngestSummary], verbose: bool) -> None:
    from perfdb.report.layouts.writes.ingest import trouble_sheet, watch_sheet

    with suppress(KeyboardInterrupt):
        _print_summary(next(looks), verbose=verbose)
        warn(["Watching for changes. Ctrl-C stops."])
        for summary in looks:
            print_sheet(watch_sheet(summary))
            warn(trouble_sheet(summary, verbose=verbose))


def _print_summary(summary: IngestSummary, *, verbose: bool = False, paths: Sequence[str] = ()) -> None:
    from perfdb.report.layouts.writes.ingest import ingest_sheet, trouble_sheet

    print_sheet(ingest_sheet(summary, verbose=verbose, paths=paths))
    warn(trouble_sheet(summary, verbose=verbose))


# A negative value is not an option.
add.typer_options = {"context_settings": {"ignore_unknown_options": True}}  # type: ignore[attr-defined]
COMMANDS = {"ingest": ingest, "add": add}
