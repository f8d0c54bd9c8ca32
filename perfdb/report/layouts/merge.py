"""Lays out `merge` and `doctor`."""

from perfdb.queries.doctor import Diagnosis
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.safety.text import count
from perfdb.writes.merge import MergeSummary


def merge_sheet(summary: MergeSummary) -> Sheet:
    """How many runs the merge added, knew already, updated and removed."""
    added = f"{'Would add' if summary.dry_run else 'Added'} {count(summary.added, 'run')}"
    others = {"already known": summary.known, "updated": summary.updated, "removed": summary.removed}
    return [
        Toned(", ".join([added, *(f"{number:,} {word}" for word, number in others.items() if number)]) + ".", "strong")
    ]


def diagnosis_sheet(diagnosis: Diagnosis) -> Sheet:
    """What `doctor` found out about the database and the installation, and its faults."""
    facts = [*diagnosis.database.items(), ("", ""), *diagnosis.installed.items()]
    verdict = [Toned(f"✗ {fault}", "bad") for fault in diagnosis.faults] or [Toned("✓ No fault found.", "good")]
    return [Table((Column("what"), Column("found", shrinks=True)), facts), "", *verdict]
