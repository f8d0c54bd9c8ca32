"""Lays out `merge`, `sync` and `doctor`."""

from typing import TYPE_CHECKING

from perfdb.report.sheet import Column, Sheet, Table, Toned, Verbatim
from perfdb.safety.text import count
from perfdb.writes.merge import MergeSummary
from perfdb.writes.sync.exchange import SyncSummary

if TYPE_CHECKING:  # It loads every format's machinery, which a merge need not wait for.
    from perfdb.queries.doctor import Diagnosis


def merge_sheet(summary: MergeSummary) -> Sheet:
    """How many runs the merge added, knew already, updated and removed."""
    added = f"{'Would add' if summary.dry_run else 'Added'} {count(summary.added, 'run')}"
    others = {"already known": summary.known, "updated": summary.updated, "removed": summary.removed}
    return [
        Toned(", ".join([added, *(f"{number:,} {word}" for word, number in others.items() if number)]) + ".", "strong")
    ]


def sync_sheet(summary: SyncSummary) -> Sheet:
    """What came from the remote, and what went to it."""
    pulled = summary.pulled
    others = {"updated": pulled.updated, "removed": pulled.removed}
    parts = [count(pulled.added, "new run"), *(f"{number:,} {word}" for word, number in others.items() if number)]
    size = f"{summary.sent_bytes / 1000:,.0f} kB"
    what = f"{count(summary.sent_runs, 'run')} ({size})" if summary.sent_runs else f"other changes ({size})"
    sent = f"Sent {what if summary.sent_bytes else 'nothing'}."
    return [Toned(f"From {summary.remote}: {', '.join(parts)}. {sent}", "strong")]


def refusal_sheet(summary: SyncSummary) -> Sheet:
    """Why a push failed, and what to do."""
    return [
        Toned(f"The push to {summary.remote} failed:", "bad"),
        Verbatim(summary.refusal.splitlines()),
        "Nothing is lost: the runs are in the database. Sync again once you may write there, or only read with --pull.",
    ]


def diagnosis_sheet(diagnosis: "Diagnosis") -> Sheet:
    """What `doctor` found out about the database and the installation, and its faults."""
    facts = [*diagnosis.database.items(), ("", ""), *diagnosis.installed.items()]
    verdict = [Toned(f"✗ {fault}", "bad") for fault in diagnosis.faults] or [Toned("✓ No fault found.", "good")]
    return [Table((Column("what"), Column("found", shrinks=True)), facts), "", *verdict]
