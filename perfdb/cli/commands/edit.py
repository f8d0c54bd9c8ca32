"""`edit`, `exclude`, `rm` and `reingest`."""

from typing import Annotated

import typer

import perfdb
from perfdb.cli import options
from perfdb.cli.output import print_sheet, progress_bar, warn
from perfdb.errors import UsageError


def edit(
    where: options.Where = None,
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="benchmark, backend, hardware, commit, status, dirty, env.NAME, or a param.",
        ),
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Do not apply a rename to later ingests.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back each run's latest edit.")] = False,
    dry_run: options.DryRun = False,
    db: options.Db = None,
) -> None:
    """Set the commit, hardware, name or params of stored runs.

    \b
    Example:
      perfdb edit --where benchmark=bert_large --set benchmark=bert-large
      perfdb edit --where 'bert seq_len=none' --set seq_len=128
    """
    from perfdb.report.layouts.edit import mend_sheet

    with perfdb.open(db) as database:
        summary = database.edit(
            options.joined(where), options.pairs("--set", values), once=once, undo=undo, dry_run=dry_run
        )
    print_sheet(mend_sheet(summary, *(("restore", "Restored") if undo else ("edit", "Edited"))))


def exclude(
    where: options.Where = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why these runs should not count.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let them count again.")] = False,
    dry_run: options.DryRun = False,
    db: options.Db = None,
) -> None:
    """Keep runs out of verdicts and histories, reversibly.

    \b
    Example:
      perfdb exclude --where 'host=node07 since:3d' --reason throttled
    """
    from perfdb.report.layouts.edit import mend_sheet

    with perfdb.open(db) as database:
        summary = database.exclude(options.joined(where), reason, undo=undo, dry_run=dry_run)
    print_sheet(mend_sheet(summary, *(("restore", "Restored") if undo else ("exclude", "Excluded"))))


def rm(
    where: options.Where = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete them. Without it they are only counted.")] = False,
    dry_run: options.DryRun = False,
    db: options.Db = None,
) -> None:
    """Delete runs for good.

    `exclude` is the way that can be undone. With `source:`, a harness file's plans go too.

    \b
    Example:
      perfdb rm --where source:scratch/ --yes
    """
    from perfdb.report.layouts.edit import mend_sheet

    with perfdb.open(db) as database:
        summary = database.rm(options.joined(where), dry_run=dry_run or not yes)
    print_sheet(mend_sheet(summary, "remove", "Removed"))
    if (summary.changed or summary.plans) and not (yes or dry_run):
        raise UsageError("Nothing was removed. Add --yes to remove them.")


def reingest(where: options.Where = None, dry_run: options.DryRun = False, db: options.Db = None) -> None:
    """Parse the stored logs again.

    Use it after a format or perfdb.yaml has changed. Flags and edits hold.

    \b
    Example:
      perfdb reingest --where format=bmrt-test --dry-run
    """
    from perfdb.report.layouts.edit import reingest_sheet
    from perfdb.report.layouts.ingest import trouble_sheet

    with perfdb.open(db) as database, progress_bar("Reading") as progress:
        summary = database.reingest(options.joined(where) if where else None, dry_run=dry_run, progress=progress)
    print_sheet(reingest_sheet(summary))
    warn(trouble_sheet(summary))
    if summary.unreadable:
        raise typer.Exit(1)


COMMANDS = {"edit": edit, "exclude": exclude, "rm": rm, "reingest": reingest}
