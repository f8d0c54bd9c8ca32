"""What an ingest did."""

from collections import Counter
from dataclasses import dataclass, field

from perfdb.records import Notice, Run

_MOST_IDS = 10_000


@dataclass(slots=True)
class IngestSummary:
    files: int = 0
    known_files: int = 0
    """Files whose bytes were stored before."""
    formats: Counter[str] = field(default_factory=Counter)
    """The files that were stored, by format."""
    added: int = 0
    """New runs."""
    results: int = 0
    """The results of those runs."""
    updated: int = 0
    """Stored runs that were completed, or had a blank filled."""
    dropped: int = 0
    """Stored runs that a new reading of their file no longer gives."""
    plans: int = 0
    run_ids: list[str] = field(default_factory=list)
    """Of the first ten thousand new runs."""
    commits: Counter[str] = field(default_factory=Counter)
    """New runs by commit."""
    failed_runs: list[Notice] = field(default_factory=list)
    without_commit: Counter[str] = field(default_factory=Counter)
    """New runs that lack a commit, by file."""
    without_hardware: Counter[str] = field(default_factory=Counter)
    no_result: list[Notice] = field(default_factory=list)
    """Files that hold no result, and why."""
    unreadable: list[Notice] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    dry_run: bool = False

    def count_new(self, run: Run, path: str) -> None:
        self.added += 1
        self.results += len(run.results)
        if len(self.run_ids) < _MOST_IDS:
            self.run_ids.append(run.id)
        if run.commit:
            self.commits[run.commit.name] += 1
        else:
            self.without_commit[path] += 1
        if not run.hardware:
            self.without_hardware[path] += 1
        if run.failure is not None:
            self.failed_runs.append(Notice(path, f"{run.benchmark}: {run.failure}", run.failure_line))
