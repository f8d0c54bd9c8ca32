"""Marks the rows of a comparison that the user has explained, by accepting a regression or by declaring a break."""

from collections.abc import Sequence
from dataclasses import replace

from perfdb.queries.compare.answer import ComparisonRow
from perfdb.queries.compare.sides import SideRuns
from perfdb.queries.rules.acceptances import acceptances_between, is_accepted_level
from perfdb.queries.rules.breaks import Breaks
from perfdb.queries.series.ancestry import Ancestry
from perfdb.stats.verdicts.verdict import FLOOR
from perfdb.store.acceptances import Acceptance


def with_acceptances(
    rows: list[ComparisonRow], standing: Sequence[Acceptance], ancestry: Ancestry, base: SideRuns, head: SideRuns
) -> list[ComparisonRow]:
    """Gives each accepted regression its reason."""
    if head.commit is None or not standing:
        return rows
    found = acceptances_between(standing, ancestry, base.commit, head.commit)
    for commit in dict.fromkeys(base.stand_ins.values()):
        own = [one for one in standing if base.stand_ins.get(one.series) == commit]
        found += acceptances_between(own, ancestry, commit, head.commit)
    latest = {one.series: one for one in sorted(found, key=lambda one: one.time)}
    return [
        replace(row, accepted=one.reason) if (one := latest.get(row.series)) and _covers(one, row) else row
        for row in rows
    ]


def with_break(row: ComparisonRow, breaks: Breaks, base: SideRuns, head: SideRuns) -> ComparisonRow:
    """Across a break a difference is `changed`, neither worse nor better. A failed or vanished series stays so."""
    text = breaks.crossed(row.series, base.stand_ins.get(row.series, base.commit), head.commit)
    if not (text and row.base and row.head):
        return row
    if row.verdict in ("worse", "better"):
        return replace(row, verdict="changed", accepted=text, reruns=(0, 0), notes=(), across_break=True)
    return replace(row, notes=[*row.notes, text], across_break=True)


def _covers(acceptance: Acceptance, row: ComparisonRow) -> bool:
    """A series that has got worse again, by more than its noise, is not covered."""
    if not row.is_regression:
        return False
    if row.level is None or acceptance.value is None:
        return row.verdict in ("failed", "missing") and acceptance.value is None
    if row.verdict in ("changed", "failed"):
        return row.level == acceptance.value
    noise = 0.0
    if row.low is not None and row.high is not None and row.change is not None:
        noise = (row.high - row.low) / 2 / max(abs(1 + row.change), FLOOR)
    return is_accepted_level(row.series, acceptance.value, row.level, noise)
