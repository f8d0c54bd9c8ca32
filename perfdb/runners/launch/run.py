"""`run`: a sweep in the checkout, or at several revisions in turns."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.queries.compare.answer import Comparison
from perfdb.runners.launch.checkout import Revision
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.outcomes import RunReport
from perfdb.runners.launch.session import Session, Turn
from perfdb.runners.launch.sweeps import check_program
from perfdb.runners.revisions.spans import ends_of, line_between, span_of

Compare = Callable[[str, str], Comparison]
"""Of a span and a filter."""


def measure(
    session: Session,
    launches: Sequence[Launch],
    runs: int,
    span: str | None,
    each: bool,
    compare: Compare,
    log_dir: Path | None = None,
) -> RunReport:
    check_runs(runs)
    if each and not span:
        raise UsageError("--each measures every commit of a range. Give one with --commit A..B.")
    if session.detached and not all(launch.cluster for launch in launches):
        raise UsageError("--detach leaves jobs with a scheduler. Name one with --scheduler slurm, pbs or lsf.")
    for launch in launches:
        check_program(launch, in_checkout=not span)
        if span and not Path(launch.folder).resolve().is_relative_to(session.root):
            raise UsageError(f"{launch.name} runs in {launch.folder}, which no commit of {session.root} holds.")
    revisions = _revisions(session, span, each) if span else []
    with session:
        session.prepare(launches)
        session.write_results_to(log_dir)
        session.take(in_turns(launches, revisions or [None], runs))
    return session.report(compared(session, revisions, compare))


def compared(session: Session, revisions: Sequence[Revision], compare: Compare) -> Comparison | None:
    """The session's runs at the two ends, once all are there."""
    if len(revisions) < 2 or session.cancelled or session.queued:
        return None
    ends = revisions[0], revisions[-1]
    stored = [[run.id for one in session.outcomes if one.revision == end for run in one.runs] for end in ends]
    return compare(span_of(*ends), only_runs([*stored[0], *stored[1]])) if all(stored) else None


def in_turns(launches: Sequence[Launch], revisions: Sequence[Revision | None], runs: int) -> list[Turn]:
    """A B, B A, A B and so on: a steady drift, and any cost of going first, fall on both sides alike."""
    return [
        (launch, revision)
        for lap in range(runs)
        for launch in launches
        for revision in (reversed(revisions) if lap % 2 else revisions)
    ]


def only_runs(ids: Iterable[str]) -> str:
    """A filter. Runs of another day would bring that day's state of the machine into the comparison."""
    return f"run:{','.join(ids)}"


def check_runs(runs: int) -> None:
    if not 1 <= runs <= 10_000:
        raise UsageError(f"--runs is a number of processes from 1 to 10,000, not {runs}.")


def _revisions(session: Session, span: str, each: bool) -> list[Revision]:
    base, head = ends_of(session.project.repository, session.root, span, session.outputs)
    if base.commit.name == head.commit.name and not head.dirty:
        session.warn(f"No tracked file differs from {base.name}, so there is nothing to compare it with.")
        return [base]
    return line_between(session.project.repository, base, head) if each else [base, head]
