"""Lays out what `edit`, `exclude`, `rm` and `reingest` did."""

from perfdb.git import short_name
from perfdb.records import Alias, Run
from perfdb.report.sheet import Block, Column, Sheet, Table, Toned
from perfdb.report.words import device_word, work_name
from perfdb.safety.text import count
from perfdb.stored import Workload
from perfdb.writes.edit import MendSummary
from perfdb.writes.ingest.summary import IngestSummary

_COLUMNS = (Column("run"), Column("benchmark", shrinks=True), Column("hardware", shrinks=True), Column("commit"))


def mend_sheet(summary: MendSummary, verb: str, done: str) -> Sheet:
    """How many runs were changed. `verb` and `done` name the action, as `remove` and `Removed`."""
    headline = f"{f'Would {verb}' if summary.dry_run else done} {count(summary.changed, 'run')}."
    if unchanged := summary.matched - summary.changed:
        headline += f" {count(unchanged, 'matching run')} needed no change."
    sheet: list[Block] = [Toned(headline, "strong"), *summary.notes]
    if summary.dry_run:
        sheet.append(Table(_COLUMNS, [_cells(run) for run in summary.examples]))
        if more := summary.changed - len(summary.examples):
            sheet.append(Toned(f"and {more:,} more", "dim"))
    return [*sheet, *(_rename(alias, summary.dry_run) for alias in summary.aliases)]


def reingest_sheet(summary: IngestSummary) -> Sheet:
    """How many files were read again, and what that changed."""
    counts = f"{count(summary.updated, 'run')} changed, {summary.added:,} added, {summary.dropped:,} dropped"
    read = f"{'Would read' if summary.dry_run else 'Read'} {count(summary.formats.total(), 'file')} again: {counts}."
    lacking = f"{count(len(summary.no_result), 'file has', 'files have')} no copy in the database."
    return [Toned(read, "strong"), *[lacking] * bool(summary.no_result)]


def _cells(run: Run) -> list[str]:
    workload = Workload(run.benchmark, run.backend, run.params, run.hardware)
    return [run.id[:8], work_name(workload), device_word(workload), short_name(run.commit)]


def _rename(alias: Alias, dry_run: bool) -> str:
    will = "would" if dry_run else "will"
    if alias.old == alias.new:
        return f"Later ingests {will} no longer rename the {alias.field} {alias.old}."
    return f"Later ingests {will} also store the {alias.field} {alias.old} as {alias.new}; --once prevents that."
