"""Follows a submission's jobs, and stores each run as it ends."""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from perfdb.runners.cluster import node
from perfdb.runners.cluster.schedulers import Scheduler, SchedulerError, Status
from perfdb.runners.cluster.submissions import Batch, Submission, Submissions, SubmittedLaunch
from perfdb.runners.launch.outcomes import QueuedJob
from perfdb.runners.launch.progress import LogFollower, RunProgress
from perfdb.runners.process.wrapper import end_log
from perfdb.runners.revisions.trees import remove_lent
from perfdb.runners.session import Session
from perfdb.safety.files import write_whole
from perfdb.safety.text import count, plain

_SECONDS_BETWEEN_LOOKS = 0.5
_SECONDS_BETWEEN_QUESTIONS = (1.0, 30.0)
"""At first, and at most. Every user of a cluster shares its scheduler."""
_SECONDS_TO_LEAVE = 45.0
"""Slurm gives a cancelled job 30 before it kills it."""


class Follower:
    """Watches the jobs of one submission, through the scheduler and through the files that they write."""

    def __init__(self, session: Session, submission: Submission) -> None:
        self.submission, self._session, self._submissions = submission, session, Submissions(session.root)
        self.scheduler = Scheduler(submission.scheduler, Path(submission.folder))
        self._statuses: dict[str, Status] = {}
        self._taken: set[str] = set()
        self._logs: dict[str, LogFollower] = {}
        self._seconds: list[float] = []

    @property
    def finished(self) -> bool:
        """Whether every run has been stored or skipped."""
        return not self._unfinished()

    def follow(self, until: Callable[[], bool]) -> None:
        """Wait for the jobs, or for `until`. The disk is checked often, and the scheduler less and less often."""
        pause, due = _SECONDS_BETWEEN_QUESTIONS[0], 0.0
        while not self.finished and not until():
            asks = time.monotonic() >= due
            self.look(ask=asks)
            if asks:
                due, pause = time.monotonic() + pause, min(pause * 1.3, _SECONDS_BETWEEN_QUESTIONS[1])
            if not self.finished:
                self._session.cancel.wait(_SECONDS_BETWEEN_LOOKS)

    def look(self, *, ask: bool = True) -> None:
        """Store the runs that have ended and report progress. With `ask`, also ask the scheduler about the jobs."""
        # The scheduler first: all that a job wrote is there once it is over.
        if ask:
            self._ask()
        self._take_marked()
        for batch in self._unfinished():
            status = self._status(batch)
            if status.state == "stuck" and batch.id:
                self.scheduler.cancel(batch.id)
                self.end(batch, f"{self.scheduler.name} would hold it for ever ({status.reason})")
            elif status.state == "over":
                self.end(batch, status.reason or self._last_words(batch))
        self._tell_of_work()

    def cancel(self) -> None:
        """Cancel the jobs. The runs that have ended are kept, and the current ones are dropped."""
        self._take_marked()
        ids = [batch.id for batch in self._unfinished() if batch.id]
        for id in ids:
            self.scheduler.cancel(id)
        if ids:
            self._session.warn(f"Asked {self.scheduler.name} to cancel {count(len(ids), 'job')}: {', '.join(ids)}.")
        deadline = time.monotonic() + _SECONDS_TO_LEAVE
        while self._ask() and time.monotonic() < deadline:
            if all(self._status(batch).state == "over" for batch in self._unfinished()):
                break
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        self._take_marked()
        for batch in self._unfinished():
            if self._status(batch).state == "over":
                for step in self._left(batch):
                    Path(step.job.log).unlink(missing_ok=True)
                    self._mark(step, node.SKIPPED)
        self._take_marked()

    def end(self, batch: Batch, reason: str) -> None:
        """Store a failed run for each launch and commit that the job did not finish."""
        told, started = set[object](), any(Path(step.job.log).exists() for step in batch.steps)
        for step in self._left(batch):
            key, begun = (step.launch.name, step.job.revision), Path(step.job.log).exists()
            if key in told or (step.job.setup and not begun):
                self._mark(step, node.SKIPPED)
                continue
            told.add(key)
            cause = reason if begun else f"{'not run' if started else 'never started'}: {reason}"
            end_log(step.job, cause, batch.id)
            self._mark(step, node.FAILED)
        self._take_marked()

    def close(self) -> None:
        """Delete the submission's files and trees. If jobs are still with the scheduler, list those instead."""
        if jobs := [batch for batch in self._unfinished() if batch.id]:
            self._session.queued += map(self._described, jobs)
            return
        # Before its marks go, or a later `collect` would take finished runs for ones that were cut short.
        self._submissions.forget(self.submission)
        if self.submission.trees:
            remove_lent(Path(self.submission.trees))
        shutil.rmtree(self.submission.folder, ignore_errors=True)

    def _ask(self) -> bool:
        """Update the jobs' statuses. If the scheduler does not answer, keep the old ones and return False."""
        ids = [batch.id for batch in self._unfinished() if batch.id]
        try:
            self._statuses |= self.scheduler.statuses(ids) if ids else {}
        except SchedulerError as error:
            self._session.warn(f"{error} The jobs are taken to go on.", "scheduler")
            return False
        return True

    def _status(self, batch: Batch) -> Status:
        return self._statuses.get(batch.id, Status("queued")) if batch.id else Status("over", "it was not submitted")

    def _left(self, batch: Batch) -> list[SubmittedLaunch]:
        return [step for step in batch.steps if step.job.id not in self._taken]

    def _unfinished(self) -> list[Batch]:
        return [batch for batch in self.submission.batches if batch.steps[-1].job.id not in self._taken]

    def _mark(self, step: SubmittedLaunch, ending: str) -> None:
        Path(self.submission.folder).mkdir(parents=True, exist_ok=True)
        write_whole(self.submission.file_of(step).with_suffix(node.MARK), ending)

    def _take_marked(self) -> None:
        # Listing a folder makes a network file system look again, where asking for a name may not.
        names: list[str] = []
        with suppress(FileNotFoundError):
            names = os.listdir(self.submission.folder)  # noqa: PTH208
        marked = set(names)
        for batch in self._unfinished():
            for step in self._left(batch):
                mark = self.submission.file_of(step).with_suffix(node.MARK)
                if mark.name not in marked:
                    break
                self._take(step, mark.read_text())

    def _take(self, step: SubmittedLaunch, ending: str) -> None:
        log = Path(step.job.log)
        if step.job.setup and ending == node.SUCCEEDED:
            log.unlink(missing_ok=True)
        elif ending != node.SKIPPED:
            outcome = self._session.collect(step.job, step.launch, self._log_of(step).tail)
            self._session.keep(outcome, log)
            self._seconds += [one.value for run in outcome.runs for one in run.results if one.metric == "wall_time"]
            self._taken.add(step.job.id)
            self._tell(step, "failed" if outcome.failure else "done", outcome.failure or outcome.main_figure)
        self._taken.add(step.job.id)
        self._logs.pop(step.job.id, None)

    def _log_of(self, step: SubmittedLaunch) -> LogFollower:
        log = self._logs.setdefault(step.job.id, LogFollower(Path(step.job.log), "setup" if step.job.setup else "run"))
        log.catch_up()
        return log

    def _last_words(self, batch: Batch) -> str:
        with suppress(OSError, IndexError):
            printed = node.errors_of(self.submission.file_of(batch.steps[0])).read_text(errors="replace")
            return f"the job ended early ({plain(printed.strip().splitlines()[-1])[:200]})"
        if any(Path(step.job.log).exists() for step in batch.steps):
            return "the job ended early, and the scheduler does not say why"
        return "the job left no log. The project and this Python must be on a disk that the nodes share"

    def _described(self, batch: Batch) -> QueuedJob:
        status, runs = self._status(batch), [step for step in batch.steps if not step.job.setup]
        names = ", ".join(dict.fromkeys(step.launch.name for step in runs))
        done = sum(step.job.id in self._taken for step in runs)
        return QueuedJob(self.scheduler.name, batch.id or "", names, status.state, status.reason, done, len(runs))

    def _tell_of_work(self) -> None:
        steps = [(self._left(batch)[0], batch) for batch in self._unfinished()]
        if running := [step for step, _ in steps if Path(step.job.log).exists()]:
            log = self._log_of(running[0])
            self._tell(running[0], log.phase, log=log)
        elif steps:
            step, batch = steps[0]
            status = self._status(batch)
            phase = "run" if status.state == "running" else "queued"
            self._tell(step, phase, f"job {batch.id} ({status.reason})" if status.reason else f"job {batch.id}")

    def _tell(self, step: SubmittedLaunch, phase: str, outcome: str = "", log: LogFollower | None = None) -> None:
        runs = [one.job.id for batch in self.submission.batches for one in batch.steps if not one.job.setup]
        done, what = len(self._taken.intersection(runs)), step.launch.name_at(step.job.revision)
        told = RunProgress(done, len(runs), what, phase, self._left_seconds(), outcome=outcome)
        self._session.tell(log.added_to(told) if log else told)

    def _left_seconds(self) -> float | None:
        """An estimate of the time left; None while any job is still queued."""
        batches = self._unfinished()
        if not self._seconds or not batches or any(self._status(batch).state != "running" for batch in batches):
            return None
        return max(len(self._left(batch)) for batch in batches) * sum(self._seconds) / len(self._seconds)
