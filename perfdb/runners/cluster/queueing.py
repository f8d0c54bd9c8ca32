"""Hands a session's turns to a scheduler. The nodes write logs, and only this side writes the database."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from perfdb.runners.cluster.following import Follower
from perfdb.runners.cluster.node import errors_of
from perfdb.runners.cluster.schedulers import SchedulerError
from perfdb.runners.cluster.submissions import Batch, Submission, Submissions, SubmittedLaunch
from perfdb.runners.launch.launch import Turn
from perfdb.runners.process.job import new_log
from perfdb.runners.process.local import Cancelled
from perfdb.runners.session import Session


def take_on_cluster(session: Session, turns: Sequence[Turn], scheduler: str) -> None:
    """Submit the turns as jobs, and store their runs as they end, unless the session detaches first."""
    folder = new_log(session.logs.folder.parent / "jobs")[1].with_suffix("")
    log_dir = str(session.log_dir) if session.log_dir else None
    submission = Submission(str(folder), scheduler, session.project.store.name, log_dir=log_dir)
    submission.batches = _batches(session, turns)
    submissions = Submissions(session.root)
    with submissions.held(submission):
        folder.mkdir(mode=0o700, parents=True)
        follower = Follower(session, submission)
        try:
            submission.trees = session.lend_trees()
            _submit(session, follower, submissions)
            follower.follow(until=lambda: session.cancel.is_set() or session.detached)
            if not follower.finished and not session.detached:
                follower.cancel()
                raise Cancelled
        finally:
            follower.close()


def _batches(session: Session, turns: Sequence[Turn]) -> list[Batch]:
    """Group turns into jobs: one for each launch with all its commits, or one for launches that share a build."""
    grouped: dict[object, list[Turn]] = {}
    for launch, revision in turns:
        key = launch.setup or ((launch.folder, launch.preparation) if launch.preparation else launch.digest())
        grouped.setdefault((key, repr(launch.cluster)), []).append((launch, revision))
    batches = []
    for group in grouped.values():
        builds = {(at, one.folder, one.build_command): (one, at) for one, at in reversed(group) if one.build_command}
        steps = [SubmittedLaunch(session.setup_job(one, at), one.pinned()) for one, at in reversed(builds.values())]
        steps += [SubmittedLaunch(session.job(one, at), one.pinned()) for one, at in group]
        batches.append(Batch(steps))
    return batches


def _submit(session: Session, follower: Follower, submissions: Submissions) -> None:
    """Submit each job. If the first is refused, raise; if a later one is, as at a limit, fail only its runs."""
    submission = follower.submission
    for batch in submission.batches:
        if session.cancel.is_set() and not session.detached:
            return
        credentials: dict[str, str] = {}
        for step in batch.steps:
            credentials |= step.job.save(submission.file_of(step))
        first = batch.steps[0]
        listing = submission.file_of(first).with_suffix(".list")
        listing.write_text("".join(f"{step.job.id}\n" for step in batch.steps))
        argv = [sys.executable, "-P", "-m", "perfdb.runners.cluster.node", submission.folder, listing.name]
        assert first.launch.cluster
        try:
            with _exported(credentials):
                batch.id = follower.scheduler.submit(first.launch.cluster, first.launch.name, argv, errors_of(listing))
        except SchedulerError as error:
            if batch is submission.batches[0]:
                raise
            follower.end(batch, str(error))
        submissions.save(submission)


@contextmanager
def _exported(variables: Mapping[str, str]) -> Iterator[None]:
    """A scheduler gives each job its submitter's environment. That carries the credentials, so no job file has to."""
    added = variables.keys() - os.environ.keys()
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
