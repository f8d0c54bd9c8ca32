"""What an ingest did, and what to do about what it could not."""

import shlex
import time
from collections import Counter
from collections.abc import Sequence

from perfdb.ingest.failures import CUT_OFF
from perfdb.ingest.reading import UNRECOGNISED
from perfdb.intake.summary import IngestSummary
from perfdb.records import Notice
from perfdb.report.sheet import Sheet, Tone, Toned
from perfdb.text import count

_MOST_LISTED = 8
_NOTHING_NEW = "Nothing new to store."


def ingest_sheet(summary: IngestSummary, *, verbose: bool = False) -> Sheet:
    most = None if verbose else _MOST_LISTED
    sheet: list[str | Toned] = [Toned(_headline(summary), "strong")]
    if summary.formats:
        sheet.append("  " + " · ".join(f"{name} {number:,}" for name, number in summary.formats.most_common()))
    sheet += _listed(f"{count(len(summary.failed_runs), 'run')} failed:", summary.failed_runs, most, "doubt")
    unknown = [notice for notice in summary.no_result if notice.message.startswith(UNRECOGNISED)]
    empty_handed = sorted(summary.no_result, key=lambda notice: notice.message in ("binary", "empty"))
    sheet += _listed(f"{count(len(empty_handed), 'file')} held no result:", empty_handed, most, "")
    if unknown:
        example = shlex.quote(unknown[0].path) if len(unknown) == 1 else "FILE"
        sheet.append(f"  To teach perfdb a log of your own: perfdb formats suggest {example}")
    sheet += _lacking(summary.without_commit, "commit", "NAME")
    if summary.without_commit:
        sheet.append("  Two logs or folders can be compared without commits: perfdb compare OLD NEW")
    sheet += _lacking(summary.without_hardware, "hardware", "MODEL")
    return sheet


def watch_sheet(summary: IngestSummary) -> Sheet:
    """One look of a watch. A run that is still being written reads as cut off, and that is no news."""
    if not summary.added and not summary.updated and not summary.plans:
        return []
    crashes = [f"  {notice}" for notice in summary.failed_runs if not notice.message.endswith(CUT_OFF)]
    return [f"{time.strftime('%H:%M:%S')} {_headline(summary).removeprefix(_NOTHING_NEW).strip()}", *crashes]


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
    parts = [f"{verb} {' and '.join(stored)} from {files}." if stored else _NOTHING_NEW]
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
