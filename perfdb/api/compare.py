"""`compare`, `check`, `accept`, `golden`, `changes` and `nodes`. A `tolerance` is a share, such as 0.05."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, DatabaseBase, Names, names
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.project import Project
    from perfdb.queries.changes.answer import Changes
    from perfdb.queries.check.gate import Gate
    from perfdb.queries.check.golden import Golden
    from perfdb.queries.compare.answer import Comparison
    from perfdb.queries.nodes import Nodes


class CompareMethods(DatabaseBase):
    """The methods of `Database` that give verdicts."""

    def compare(
        self,
        commit: str = "",
        *,
        hardware: str = "",
        by: str = "",
        paths: tuple[AnyPath, AnyPath] | None = None,
        best: Names = (),
        where: str = "",
        tolerance: float | str | None = None,
    ) -> Comparison:
        """Two commits (`A..B`, `A...B`), two devices (`X..Y`), or two values of any key (`KEY=X..Y`).

        `paths` are two logs or folders instead: nothing is stored, and the database need not exist.
        `best` names tuned params, such as `batch_size`, over which each side's best is taken.
        """
        with self._compared(commit, hardware, by, paths, best, where, tolerance_share(tolerance)) as compared:
            return _with_causes(*compared)

    def _compared(
        self,
        commit: str,
        hardware: str,
        by: str,
        paths: tuple[AnyPath, AnyPath] | None,
        best: Names,
        where: str,
        tolerance: float | None,
        *,
        gating: bool = False,
    ) -> AbstractContextManager[tuple[Project, Comparison]]:
        """With the project that holds the runs, which for two paths is a temporary one."""
        from perfdb.queries.compare.compare import Question, compare

        if not all(isinstance(side, str) for side in (commit, hardware, by)):
            raise UsageError('Give the two sides as one text, such as "v1.0..v1.1".')
        question = Question(commit, hardware, by, names(best), where, tolerance, needs_base=not gating)
        if paths is None:
            return nullcontext((self._project, compare(self._project, question)))
        if commit or hardware or by or isinstance(paths, str) or len(paths) != 2:
            raise UsageError("Give two paths, or else commit, hardware or by.")
        from perfdb.writes.compare_paths import side_by_side

        return side_by_side(self._project, *paths, question)

    def check(
        self,
        commit: str = "",
        *,
        hardware: str = "",
        by: str = "",
        paths: tuple[AnyPath, AnyPath] | None = None,
        best: Names = (),
        where: str = "",
        tolerance: float | str | None = None,
        allow: Names = (),
    ) -> Gate:
        """`compare` as a gate. `allow` may name failed, missing, suspects and unmatched."""
        from perfdb.queries.check.gate import gate

        share = tolerance_share(tolerance)
        with self._compared(commit, hardware, by, paths, best, where, share, gating=True) as (project, comparison):
            return gate(project, _with_causes(project, comparison), names(allow))

    def accept(
        self, commit: str, *, reason: str = "", best: Names = (), where: str = "", undo: bool = False
    ) -> Comparison:
        """Record that the regressions in `A..B` are meant, so that `check` passes them. Gives those rows."""
        from perfdb.queries.compare.compare import Question
        from perfdb.writes.accept import accept

        return accept(self._project, Question(commit, best=names(best), where=where), reason, undo=undo)

    def golden(self, commit: str = "", *, where: str = "", dry_run: bool = False) -> Golden:
        """Write golden values for `check`, from one commit or the latest results. Other series keep theirs."""
        from perfdb.queries.check.golden import golden_values, keep_golden

        found = golden_values(self._project, commit, where)
        return found if dry_run or not found.rows else keep_golden(self._project, found)

    def changes(
        self, where: str = "", *, ref: str | None = None, progress: Callable[[int, int, str], None] | None = None
    ) -> Changes:
        """Steps, drift, failures and vanished series in every history, worst first.

        Terms on commits and times pick among the changes; each is still judged on its whole history.
        `progress` is called with (series done, series in all, a benchmark's name); what it raises ends the call.
        """
        from perfdb.queries.changes.ranking import changes

        return changes(self._project, where, ref, progress)

    def nodes(self, where: str = "", *, ref: str | None = None) -> Nodes:
        """Each machine against the others of its model, with those that stand out first.

        A term on `host` picks among the rows; each machine is still judged against all its peers.
        """
        from perfdb.queries.nodes import nodes

        return nodes(self._project, where, ref)


def _with_causes(project: Project, comparison: Comparison) -> Comparison:
    with project.store.reading() as reader:
        if not reader.has_profiles():
            return comparison
    from perfdb.queries.why.stored import with_explanations

    return with_explanations(project, comparison)


def tolerance_share(tolerance: float | str | None) -> float | None:
    """A tolerance as a share. A number from 1 up is refused: it is far more often a slip for a percentage."""
    from perfdb.settings.gate import percentage

    if tolerance is None:
        return None
    share = percentage(tolerance) if isinstance(tolerance, str) else tolerance if 0 <= tolerance < 1 else None
    if share is None:
        raise UsageError(f"The tolerance is a percentage such as 5%, or in Python a share under 1; got {tolerance}.")
    return share
