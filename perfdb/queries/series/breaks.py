"""Breaks in a history. A difference across one is a change of work, so it is neither worse nor better."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from perfdb.errors import UsageError
from perfdb.git import short_name
from perfdb.project import Project
from perfdb.records import Commit, Series
from perfdb.settings.breaks import listed_breaks
from perfdb.store.reads.reader import Reader

if TYPE_CHECKING:
    from perfdb.queries.changes.answer import Change
    from perfdb.queries.compare.answer import ComparisonRow
    from perfdb.queries.compare.sides import History


class _Placed(NamedTuple):
    commit: Commit
    series: Collection[Series]
    text: str


class Breaks:
    """Those of perfdb.yaml, placed in one snapshot."""

    def __init__(self, project: Project, reader: Reader) -> None:
        self._placed: list[_Placed] = []
        self.notes: list[str] = []
        if not (listed := listed_breaks(project.settings)):
            return
        from perfdb.queries.check.rules import series_matching
        from perfdb.queries.compare.ancestry import Ancestry

        ancestry = Ancestry(project, reader)
        self._between, self._before = cache(ancestry.between), ancestry.before
        for one in listed:
            if not (series := set(series_matching(project, reader, one.where))):
                self.notes.append(f"The break for {one.where} matches no series.")
                continue
            try:
                commit = ancestry.find(one.commit)
            except UsageError:
                self.notes.append(f"The break at {one.commit} names no known commit, so it is not applied.")
            else:
                self._placed.append(_Placed(commit, series, f"Break at {short_name(commit)}: {one.reason}"))

    def of(self, series: Series) -> list[str]:
        return [one.text for one in self._placed if series in one.series]

    def on_history(self, history: "History", base: Commit | None) -> "History":
        """A base that is the first of the new work would look like an outlier among the points before it."""
        if not self._placed or base is None:
            return history
        previous = next(self._before(base), None)
        return {series: points for series, points in history.items() if not self._crossed(series, previous, base)}

    def on_changes(self, changes: Sequence["Change"]) -> list["Change"]:
        """A drift has other causes than the one commit, so only steps are explained."""
        return [
            replace(change, verdict="changed", reason=text)
            if change.kind == "step" and (text := self._crossed(change.series, change.previous, change.commit))
            else change
            for change in changes
        ]

    def on_row(self, row: "ComparisonRow", base: Commit | None, head: Commit | None) -> "ComparisonRow":
        """A failed or vanished series stays so."""
        if not (row.base and row.head and (text := self._crossed(row.series, base, head))):
            return row
        if row.verdict in ("worse", "better"):
            return replace(row, verdict="changed", accepted=text, reruns=(0, 0), notes=(), across_break=True)
        return replace(row, notes=[*row.notes, text], across_break=True)

    def _crossed(self, series: Series, base: Commit | None, head: Commit | None) -> str | None:
        if base is None or head is None:
            return None
        for one in self._placed:
            if series in one.series and one.commit.name in self._between(base, head) | self._between(head, base):
                return one.text
        return None
