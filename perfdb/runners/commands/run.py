"""`run`: measures launches in the checkout, or at several revisions in turns."""

from collections.abc import Sequence
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.context.precedence import Flags
from perfdb.project import Project
from perfdb.queries.browse.export import export
from perfdb.queries.compare.answer import Comparison
from perfdb.queries.compare.compare import Question, compare
from perfdb.queries.why.stored import with_explanations
from perfdb.records import Run
from perfdb.runners.commands.profile import profile_outcomes
from perfdb.runners.launch.checkout import Revision, without_carried
from perfdb.runners.launch.launch import Launch, Turn, in_turns
from perfdb.runners.launch.outcomes import Outcome, RunReport
from perfdb.runners.launch.sweeps import check_program, check_runs
from perfdb.runners.revisions.spans import ends_of, line_between, span_of
from perfdb.runners.session import Session
from perfdb.writes.add import add_rows


def measure(
    session: Session, launches: Sequence[Launch], runs: int, span: str | None, each: bool, profile: bool = False
) -> RunReport:
    """Run each launch `runs` times: in the checkout, at both ends of the span, or at `each` of its commits."""
    check_runs(runs)
    if each and not span:
        raise UsageError("--each measures every commit of a range. Give one with --commit A..B.")
    if session.detached and not all(launch.cluster for launch in launches):
        raise UsageError("--detach leaves jobs with a scheduler. Name one with --scheduler slurm, pbs or lsf.")
    if profile and any(launch.cluster for launch in launches):
        raise UsageError(
            "--profile runs on this machine only. On a cluster, have the job write a profile, and ingest it."
        )
    for launch in launches:
        check_program(launch, in_checkout=not span)
        if span and not Path(launch.folder).resolve().is_relative_to(session.root):
            raise UsageError(f"{launch.name} runs in {launch.folder}, which no commit of {session.root} holds.")
    revisions = _revisions(session, span, each) if span else []
    with session:
        session.prepare(launches)
        take(session, in_turns(launches, revisions or [None], runs))
        if profile:
            profile_outcomes(session)
    return session.report(compared(session, revisions))


def take(session: Session, turns: Sequence[Turn], *, later: int = 0) -> list[Outcome]:
    """Run each turn, here or on its cluster. `later` is how many more runs may follow, for the time left."""
    first = len(session.outcomes)
    for scheduler, theirs in session.take_local(turns, later=later).items():
        from perfdb.runners.cluster.queueing import take_on_cluster  # It needs the `cluster` extra.

        take_on_cluster(session, theirs, scheduler)
    return session.outcomes[first:]


def compared(session: Session, revisions: Sequence[Revision]) -> Comparison | None:
    """The comparison of the session's runs at the first and the last revision, once all of them are there."""
    if len(revisions) < 2 or session.cancelled or session.queued:
        return None
    ends = revisions[0], revisions[-1]
    old, new = ([run for one in session.outcomes if one.revision == end for run in one.runs] for end in ends)
    if not (old and new):
        return None
    return with_explanations(session.project, compare_runs(session.project, ends, [*old, *new]))


def compare_runs(project: Project, ends: tuple[Revision, Revision], runs: Sequence[Run], where: str = "") -> Comparison:
    """Compare two revisions on these runs alone. Runs of another day would bring that day's noise with them."""
    these = f"run:{','.join(run.id for run in runs)}"
    if all(run.dirty == without_carried(run.dirty) for run in runs):
        return compare(project, Question(span_of(*ends), where=f"{these} {where}"))
    # A dirty run is never a base, but here both sides had the same carried files. So compare copies without that mark.
    rows = [row | {"dirty": without_carried(row["dirty"])} for row in export(project, these)]
    with project.scratch() as copy:
        add_rows(copy, rows, Flags(), dry_run=False)
        return compare(copy, Question(span_of(*ends), where=where))


def _revisions(session: Session, span: str, each: bool) -> list[Revision]:
    base, head = ends_of(session.project.repository, session.root, span, session.outputs)
    if base.commit.name == head.commit.name and not head.dirty:
        session.warn(f"No tracked file differs from {base.name}, so there is nothing to compare it with.")
        return [base]
    return line_between(session.project.repository, base, head) if each else [base, head]
