"""The steps that a user has accepted with `perfdb accept`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from perfdb.project import Project
from perfdb.queries.changes.answer import Change
from perfdb.queries.series.timeline import Timeline
from perfdb.records import Commit, Series
from perfdb.stats.verdicts.verdict import FLOOR, worsening
from perfdb.store.acceptances import Acceptance, acceptance_records
from perfdb.store.reads.reader import Reader

_DEVIATIONS = 3
"""The accepted level may be that of one run, so a step can lie this far beyond it by chance."""


class Acceptances:
    """Those that stand in one snapshot."""

    def __init__(self, project: Project, reader: Reader, line: Timeline) -> None:
        self._line = line
        self._by_series: dict[Series, list[Acceptance]] = defaultdict(list)
        if not acceptance_records(reader):
            return
        from perfdb.queries.check.rules import standing_acceptances
        from perfdb.queries.compare.ancestry import Ancestry

        self._ancestry = Ancestry(project, reader)
        for one in standing_acceptances(project, reader):
            self._by_series[one.series].append(one)

    def on_changes(self, changes: list[Change]) -> list[Change]:
        """Those of one series, oldest first."""
        if not changes or changes[0].series not in self._by_series:
            return changes
        return [replace(change, accepted=self._reason(change, changes[at + 1 :])) for at, change in enumerate(changes)]

    def _reason(self, change: Change, later: Sequence[Change]) -> str | None:
        next_step = next((one.commit for one in later if one.kind == "step"), None)
        reaching = (one for one in reversed(self._by_series[change.series]) if _reaches(one, change))
        return next((one.reason for one in reaching if self._is_of(one, change, next_step)), None)

    def _is_of(self, acceptance: Acceptance, step: Change, next_step: Commit | None) -> bool:
        """Whether it is for a commit that the step brought in, as by a merge, or for a later one at the same level."""
        if step.commit is None or step.previous is None:
            return False
        name = self._ancestry.in_full(acceptance.commit)
        if self._place(step.commit.name) <= self._place(name):
            return next_step is None or self._place(name) < self._place(next_step.name)
        return name in self._ancestry.between(step.previous, step.commit)

    def _place(self, name: str) -> int:
        """On the line; -1 for a commit that is not."""
        return max((self._line.position.get(id, -1) for id in self._ancestry.ids(name)), default=-1)


def _reaches(acceptance: Acceptance, step: Change) -> bool:
    """A step that went further than what was accepted is not covered."""
    if (step.kind, step.verdict) != ("step", "worse") or acceptance.value is None or step.after is None:
        return False
    further = worsening(acceptance.value, step.after, step.series.better)
    return further <= max(FLOOR, _DEVIATIONS * (step.noise or 0))
