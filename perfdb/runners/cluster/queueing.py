"""Hands a session's turns to a scheduler. The nodes write logs, and only this side writes the database."""

from __future__ import annotations

import importlib.util
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from perfdb.errors import MissingExtraError, UsageError
from perfdb.runners.cluster.submissions import Batch, Submission, Submissions, SubmittedLaunch
from perfdb.runners.process.job import new_log
from perfdb.runners.process.local import Cancelled

if TYPE_CHECKING:
    from perfdb.runners.cluster.following import Follower
    from perfdb.runners.launch.session import Session, Turn

_SUBMITTERS = {"slurm": "sbatch", "pbs": "qsub", "lsf": "bsub"}


def check_scheduler(name: str) -> None:
    if importlib.util.find_spec("psij") is None:
        raise MissingExtraError("--scheduler", "cluster")
    if not shutil.which(_SUBMITTERS[name]):
        raise UsageError(f"There is no {_SUBMITTERS[name]} on the PATH. Use --scheduler {name} on a login node.")


def take_on_cluster(session: Session, turns: Sequence[Turn], scheduler: str, *, rerun: bool) -> None:
    from perfdb.runners.cluster.following import Follower

    folder = new_log(session.logs.parent / "jobs")[1].with_suffix("")
    log_dir = str(session.log_dir) if session.log_dir else None
    submission = Submission(str(folder), scheduler, session.project.store.name, log_dir=log_dir)
    submission.batches = _batches(session, turns, rerun)
    submissions = Submissions(session.root)
    with submissions.held(submission):
        folder.mkdir(mode=0o700, parents=True)
        follower = Follower(session, submission, submissions)
        try:
            submission.trees = session.lend_trees()
            _submit(session, follower, submissions)
            follower.follow(until=session.should_stop)
            if not follower.finished and not session.detached:
                follower.cancel()
                raise Cancelled
        finally:
            follower.close()


def _batches(session: Session, turns: Sequence[Turn], rerun: bool) -> list[Batch]:
    """A launch's commits take turns on one node. Launches that need one build share a job, so that it is made once."""
    grouped: dict[object, list[Turn]] = {}
    for launch, revision in turns:
        key = launch.setup or ((launch.folder, launch.preparation) if launch.preparation else launch.digest())
        grouped.setdefault((key, repr(launch.cluster)), []).append((launch, revision))
    batches = []
    for group in grouped.values():
        builds = {(at, one.folder, one.build_command): (one, at) for one, at in reversed(group) if one.build_command}
        steps = [SubmittedLaunch(session.setup_job(*turn), turn[0]) for turn in reversed(builds.values())]
        batches.append(Batch(steps + [SubmittedLaunch(session.job(*turn, rerun=rerun), turn[0]) for turn in group]))
    return batches


def _submit(session: Session, follower: Follower, submissions: Submissions) -> None:
    """A refusal of the first job is a fault of the call. One of a later job, as at a limit, fails that job's runs."""
    from perfdb.runners.cluster.schedulers import SchedulerError

    submission = follower.submission
    for batch in submission.batches:
        if session.cancel.is_set() and not session.detached:
            return
        for step in batch.steps:
            step.job.save(submission.file_of(step))
        first = batch.steps[0]
        listing = submission.file_of(first).with_suffix(".list")
        listing.write_text("".join(f"{step.job.id}\n" for step in batch.steps))
        argv = [sys.executable, "-P", "-m", "perfdb.runners.cluster.node", submission.folder, listing.name]
        assert first.launch.cluster
        try:
            batch.id = follower.scheduler.submit(first.launch.cluster, first.launch.name, argv, errors_of(listing))
        except SchedulerError as error:
            if batch is submission.batches[0]:
                raise
            follower.end(batch, str(error))
        submissions.save(submission)


def errors_of(file: Path) -> Path:
    """Where a job's own complaints go, by any file of its first step."""
    return file.with_suffix(".err")
