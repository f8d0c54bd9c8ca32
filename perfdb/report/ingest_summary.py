"""What an ingest did, and what to do about what it could not."""

import shlex
from collections import Counter
from collections.abc import Sequence

from perfdb.intake.summary import IngestSummary
from perfdb.records import Notice
from perfdb.report.sheet import Sheet, Tone, Toned
from perfdb.text import count

_MOST_LISTED = 8


def ingest_sheet(summary: IngestSummary, *, verbose: bool = False) -> Sheet:
    most = None if verbose else _MOST_LISTED
    sheet: list[str | Toned] = [Toned(_headline(summary), "strong")]
    if summary.formats:
        sheet.append("  " + " · ".join(f"{name} {number:,}" for name, number in summary.formats.most_common()))
    sheet += _listed(f"{count(len(summary.failed_runs), 'run')} failed:", summary.failed_runs, most, "doubt")
    sheet += _listed(f"{count(len(summary.no_result), 'file')} held no result:", summary.no_result, most, "")
    sheet += _lacking(summary.without_commit, "commit", "NAME")
    if summary.without_commit:
        sheet.append("  Two logs or folders can be compared without commits: perfdb compare OLD NEW")
    sheet += _lacking(summary.without_hardware, "hardware", "MODEL")
    return sheet


def trouble_sheet(summary: IngestSummary, *, verbose: bool = False) -> Sheet:
    """Every file that could not be read is named, however many there are."""
    return [
        *_listed(f"{count(len(summary.warnings), 'warning')}:", summary.warnings, None if verbose else 20, "doubt"),
        *_listed(f"{count(len(summary.unreadable), 'file')} could not be read:", summary.unreadable, None, "bad"),
    ]


def _headline(summary: IngestSummary) -> str:
    stored = [f"{count(summary.added, 'run')} with {count(summary.results, 'result')}"] * bool(summary.added)
    stored += [count(summary.plans, "plan")] * bool(summary.plans)
    verb = "Would store" if summary.dry_run else "Stored"
    files = count(summary.formats.total(), "file") + f", at {count(len(summary.commits), 'commit')}" * bool(
        summary.commits
    )
    parts = [f"{verb} {' and '.join(stored)} from {files}." if stored else "Nothing new to store."]
    if summary.updated:
        parts.append(f"{'Would update' if summary.dry_run else 'Updated'} {count(summary.updated, 'run')}.")
    if summary.known_files:
        parts.append(f"{count(summary.known_files, 'file was', 'files were')} already known.")
    return " ".join(parts) if summary.files else "There are no files to read."


def _listed(title: str, notices: Sequence[Notice], most: int | None, tone: Tone) -> list[str | Toned]:
    if not notices:
        return []
    shown = notices[:most]
    more = [Toned(f"  and {len(notices) - len(shown):,} more; --verbose lists them", "dim")] * (
        len(shown) < len(notices)
    )
    return [Toned(title, tone), *(f"  {notice}" for notice in shown), *more]


def _lacking(runs_by_file: Counter[str], key: str, placeholder: str) -> list[str | Toned]:
    if not runs_by_file:
        return []
    lacks = f"{count(runs_by_file.total(), 'run has', 'runs have')} no {key}."
    path = next(iter(runs_by_file))
    if path in ("-", "(added)"):
        return [f"{lacks} Give it with --{key} {placeholder}."]
    example = shlex.quote(path) if len(runs_by_file) == 1 else "PATH"
    return [f"{lacks} To set it, ingest again with the flag: perfdb ingest {example} --{key} {placeholder}"]
