"""`edit`, `exclude`, `rm`, `reingest`, `setups`, `merge` and `doctor`."""

from typing import Annotated

import typer

from perfdb.cli import options
from perfdb.cli.options import Filter, Format, OpenDatabase, WhereOnly
from perfdb.cli.output import print_answer, print_sheet, progress_bar, warn
from perfdb.errors import UsageError


def edit(
    database: OpenDatabase,
    where: WhereOnly,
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
) -> None:
    """Set the commit, hardware, name or params of stored runs.

    \b
    Example:
      perfdb edit --where benchmark=bert_large --set benchmark=bert-large
      perfdb edit --where 'bert seq_len=none' --set seq_len=128
    """
    from perfdb.report.layouts.writes.edit import mend_sheet

    summary = database.edit(where, options.pairs("--set", values), once=once, undo=undo, dry_run=dry_run)
    print_sheet(mend_sheet(summary, *(("restore", "Restored") if undo else ("edit", "Edited"))))


def exclude(
    database: OpenDatabase,
    where: WhereOnly,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why these runs should not count.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Let them count again.")] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Keep runs out of verdicts and histories, reversibly.

    \b
    Example:
      perfdb exclude --where 'host=node07 since:3d' --reason throttled
    """
    from perfdb.report.layouts.writes.edit import mend_sheet

    summary = database.exclude(where, reason, undo=undo, dry_run=dry_run)
    print_sheet(mend_sheet(summary, *(("restore", "Restored") if undo else ("exclude", "Excluded"))))


def rm(
    database: OpenDatabase,
    where: WhereOnly,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete them. Without it they are only counted.")] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Delete runs for good.

    `exclude` is the way that can be undone. With `source:`, profiles and a harness file's plans go too.

    \b
    Example:
      perfdb rm --where source:scratch/ --yes
    """
    from perfdb.report.layouts.writes.edit import mend_sheet

    summary = database.rm(where, dry_run=dry_run or not yes)
    print_sheet(mend_sheet(summary, "remove", "Removed"))
    if (summary.changed or summary.plans or summary.profiles) and not (yes or dry_run):
        raise UsageError("Nothing was removed. Add --yes to remove them.")


def reingest(database: OpenDatabase, where: options.Where = None, dry_run: options.DryRun = False) -> None:
    """Parse the stored logs again.

    Use it after a format or perfdb.yaml has changed. Flags and edits hold.

    \b
    Example:
      perfdb reingest --where format=bmrt-test --dry-run
    """
    from perfdb.report.layouts.writes.edit import reingest_sheet
    from perfdb.report.layouts.writes.ingest import trouble_sheet

    with progress_bar("Reading") as progress:
        summary = database.reingest(options.joined(where) if where else None, dry_run=dry_run, progress=progress)
    print_sheet(reingest_sheet(summary))
    warn(trouble_sheet(summary))
    if summary.unreadable:
        raise typer.Exit(1)


def setups(
    database: OpenDatabase,
    where: Filter,
    name: Annotated[str | None, typer.Option(metavar="KEY", help="Give their param this name.")] = None,
    repeats: Annotated[bool, typer.Option("--repeats", help="Take them as repeats of one setup.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back --name and --repeats.")] = False,
    format: Format = "table",
) -> None:
    """List the setups that ingest told apart, or overrule it.

    Runs whose paths, settings or versions differ at one commit get a param, so that they are not taken as repeats.

    \b
    Example:
      perfdb setups
      perfdb setups setup:rocm --name build
      perfdb setups setup=morning,evening --repeats
    """
    from perfdb.report.layouts.writes.setups import setups_sheet

    print_answer(database.setups(where, name=name, repeats=repeats, undo=undo), setups_sheet, format)


def merge(
    database: OpenDatabase,
    others: Annotated[
        list[str], typer.Argument(metavar="DB...", help="Paths or postgresql:// URLs. They are only read.")
    ],
    dry_run: options.DryRun = False,
) -> None:
    """Take in other databases, in any order, any number of times.

    \b
    Example:
      perfdb merge shards/*.db
    """
    from perfdb.report.layouts.writes.merge import merge_sheet

    with progress_bar("Merging") as progress:
        summary = database.merge(*others, dry_run=dry_run, progress=progress)
    print_sheet(merge_sheet(summary))
    warn(list(dict.fromkeys(map(str, summary.warnings))))


def doctor(database: OpenDatabase, format: Format = "table") -> None:
    """Check the database, perfdb.yaml and what is installed.

    \b
    Example:
      perfdb doctor --db team.db
    """
    from perfdb.report.layouts.writes.merge import diagnosis_sheet

    diagnosis = database.doctor()
    print_answer(diagnosis, diagnosis_sheet, format)
    if diagnosis.faults:
        raise typer.Exit(2)


COMMANDS = {
    "edit": edit,
    "exclude": exclude,
    "rm": rm,
    "reingest": reingest,
    "setups": setups,
    "merge": merge,
    "doctor": doctor,
}
