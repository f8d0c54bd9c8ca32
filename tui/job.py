"""A launch that goes on while the user browses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from threading import Event

from perfdb.api.internal import Workbench
from perfdb.errors import UsageError
from perfdb.queries.compare.answer import Comparison, ComparisonRow
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.outcomes import RunReport
from perfdb.runners.launch.progress import OnProgress, RunProgress
from perfdb.terms.filters import exact_term


@dataclass(slots=True)
class BackgroundLaunch:
    """Runs that are made in a thread. The thread writes the last four fields, and the screen reads them."""

    words: Sequence[Sequence[str]]
    """For each command that it stands for, the arguments of `perfdb`."""
    work: Callable[[OnProgress, Event], RunReport]
    judge: Callable[[RunReport], Comparison | None]
    cancel: Event = field(default_factory=Event)
    running: bool = True
    error: str = ""
    progress: RunProgress | None = None
    ended: list[RunProgress] = field(default_factory=list)
    """The last word of each run."""
    report: RunReport | None = None
    verdict: Comparison | None = None

    def run(self) -> None:
        """Make the runs, then judge them."""
        self.report = self.work(self._note, self.cancel)
        if any(outcome.runs for outcome in self.report.outcomes) and not self.report.cancelled:
            self.verdict = self.report.comparison or self.judge(self.report)

    def _note(self, progress: RunProgress) -> None:
        self.progress = progress
        if progress.phase in ("done", "failed"):
            self.ended.append(progress)


def measuring(database: Workbench, launches: Sequence[Launch], runs: int, span: str) -> BackgroundLaunch:
    """Prepare to run these launches, and to judge them against the commit before."""
    options = ["--runs", str(runs), *["--commit", span] * bool(span)]

    def work(progress: OnProgress, cancel: Event) -> RunReport:
        return database.run(*launches, runs=runs, commit=span or None, progress=progress, cancel=cancel)

    words = [[*launch.arguments[:2], *options, *launch.arguments[2:]] for launch in launches]
    return BackgroundLaunch(words, work, lambda report: _against_the_commit_before(database, report))


def confirming(
    database: Workbench, comparison: Comparison, row: ComparisonRow, span: str, where: str
) -> BackgroundLaunch:
    """Prepare the runs that settle one suspect. `where` picks its series."""

    def work(progress: OnProgress, cancel: Event) -> RunReport:
        return database.confirm(replace(comparison, rows=[row]), progress=progress, cancel=cancel)

    words = ["compare", "--commit", span, "--where", where, "--confirm"]
    return BackgroundLaunch([words], work, lambda _: database.compare(span, where=where))


def _against_the_commit_before(database: Workbench, report: RunReport) -> Comparison | None:
    measured = {one.series for one in report.measurements}
    revision = next((one.revision for one in report.measurements if one.revision), None)
    if revision is None:
        return None
    names = ",".join({exact_term("", series.benchmark)[1:] for series in measured})
    try:
        found = database.compare(revision.commit.name + "-dirty" * bool(revision.dirty), where=f"benchmark={names}")
    except UsageError:
        return None
    rows = [row for row in found.rows if row.series in measured and row.base]
    return replace(found, rows=rows, means=[]) if rows else None
