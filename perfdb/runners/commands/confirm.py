"""`--confirm`: runs the suspects of a comparison again, as often as the comparison fixed beforehand."""

from itertools import zip_longest
from pathlib import Path

from perfdb.git import short_name
from perfdb.queries.compare.answer import Comparison, ComparisonRow
from perfdb.runners.commands.run import take
from perfdb.runners.launch.checkout import Revision, revision_of
from perfdb.runners.launch.launch import Launch, Turn
from perfdb.runners.launch.outcomes import RunReport
from perfdb.runners.launch.past_launches import PastLaunches
from perfdb.runners.session import Session
from perfdb.safety.text import count

_MOST_NAMED = 3


def confirm(session: Session, comparison: Comparison) -> RunReport:
    """Run the comparison's suspects again at both its commits, in turns."""
    rows = [row for row in comparison.rows if any(row.reruns)]
    session.is_rerun = True
    with session:
        wanted = _wanted(session, rows)
        ends = _ends(session, comparison) if wanted else None
        if ends:
            session.prepare([launch for launch, _ in wanted])
            # A re-run of one side alone would use up the one chance to settle it.
            ready = [pair for pair in wanted if all(session.build(pair[0], end) for end in ends)]
            laps = zip_longest(*(_laps(launch, ends, reruns) for launch, reruns in ready), fillvalue=())
            take(session, [turn for lap in laps for turns in lap for turn in turns])
    return session.report()


def _wanted(session: Session, rows: list[ComparisonRow]) -> list[tuple[Launch, tuple[int, int]]]:
    """One process gives many series, so each launch runs as often as the most doubtful of them needs."""
    past, wanted, strangers = PastLaunches(session.root), dict[str, tuple[Launch, tuple[int, int]]](), []
    for row in rows:
        launch = None if row.base_series else past.launch_for(row.series)
        if launch is None or launch.carry or not Path(launch.folder).is_relative_to(session.root):
            strangers.append(row.series.benchmark)
            continue
        _, (base, head) = wanted.get(launch.digest(), (launch, (0, 0)))
        wanted[launch.digest()] = launch, (max(base, row.reruns[0]), max(head, row.reruns[1]))
    if strangers:
        names = list(dict.fromkeys(strangers))
        listed = ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")
        session.warn(
            f"{count(len(strangers), 'series', 'series')} cannot be run again ({listed}): perfdb repeats only what "
            "you launched with `perfdb run`, in this project and on this kind of machine, without --carry, "
            "and with any credential in a variable that is still set."
        )
    return list(wanted.values())


def _ends(session: Session, comparison: Comparison) -> tuple[Revision, Revision] | None:
    if not (comparison.base_commit and comparison.head_commit):
        session.warn("Nothing is run again: only a comparison of two commits can be confirmed.")
        return None
    ends = []
    for stored in (comparison.base_commit, comparison.head_commit):
        commit = session.project.repository.resolve_label(stored.name)
        if commit is None:
            session.warn(f"Nothing is run again: git has no commit {short_name(stored)} here. Fetch it first.")
            return None
        ends.append(Revision(commit))
    if not comparison.head_dirty:
        return ends[0], ends[1]
    current = revision_of(session.root, session.outputs)
    if current is None or (current.commit.name, current.dirty) != (ends[1].commit.name, comparison.head_dirty):
        session.warn(f"Nothing is run again: the working tree is no longer the one measured as {comparison.head}.")
        return None
    return ends[0], current


def _laps(launch: Launch, ends: tuple[Revision, Revision], reruns: tuple[int, int]) -> list[list[Turn]]:
    sides = [(0, 1) if lap % 2 == 0 else (1, 0) for lap in range(max(reruns))]
    return [[(launch, ends[side]) for side in order if lap < reruns[side]] for lap, order in enumerate(sides)]
