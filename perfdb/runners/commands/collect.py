"""`collect`: stores the runs of jobs that nobody was waiting for."""

from dataclasses import replace
from pathlib import Path

from perfdb.runners.cluster.submissions import Submission, Submissions
from perfdb.runners.commands.run import compared
from perfdb.runners.launch.checkout import Revision
from perfdb.runners.launch.cluster_request import check_scheduler
from perfdb.runners.launch.outcomes import RunReport
from perfdb.runners.session import Session


def collect(session: Session, *, wait: bool, cancel_jobs: bool) -> RunReport:
    """Store the finished runs of detached jobs. If they complete one launch across commits, compare its ends."""
    submissions, collected = Submissions(session.root), []
    for submission in submissions.waiting():
        if submission.database != session.project.store.name:
            session.warn(f"Other jobs belong to another database. Collect them with --db {submission.database}")
            continue
        with submissions.held(submission) as ours:
            if not submissions.knows(submission):
                submissions.forget(submission)  # Its submitter has just finished with it.
            elif ours:
                _collect(session, submission, wait, cancel_jobs)
                collected.append(submission)
            else:
                session.warn("Another perfdb is waiting for some jobs, and stores their runs itself.")
    report = session.report()
    if len(collected) != 1 or report.queued or cancel_jobs:
        return report
    return replace(report, comparison=compared(session, _revisions(collected[0])))


def _collect(session: Session, submission: Submission, wait: bool, cancel: bool) -> None:
    check_scheduler(submission.scheduler)
    from perfdb.runners.cluster.following import Follower

    session.write_results_to(Path(submission.log_dir) if submission.log_dir else None)
    follower = Follower(session, submission)
    try:
        follower.look()
        if cancel:
            follower.cancel()
        elif wait:
            follower.follow(until=session.cancel.is_set)
    finally:
        follower.close()


def _revisions(submission: Submission) -> list[Revision]:
    """The revisions that the submission measures, oldest first."""
    jobs = [step.job for batch in submission.batches for step in batch.steps if not step.job.setup]
    return list(dict.fromkeys(job.revision for job in jobs if job.revision))
