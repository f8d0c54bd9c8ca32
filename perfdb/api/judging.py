"""Verdicts, and the gate that is built on them. A `tolerance` is a share, such as 0.05."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Opened

if TYPE_CHECKING:
    from perfdb.queries.comparing.gate import Gate
    from perfdb.queries.comparing.golden import Golden
    from perfdb.queries.comparison import Comparison


class Judging(Opened):
    def compare(
        self,
        commit: str = "",
        *,
        hardware: str = "",
        by: str = "",
        best: str = "",
        where: str = "",
        tolerance: float | None = None,
    ) -> Comparison:
        """Two commits (`A..B`, `A...B`), two devices (`X..Y`), or two values of any key (`KEY=X..Y`).

        `best` names a tuned param, such as `batch_size`, over which each side's best is taken.
        """
        from perfdb.queries.comparing.compare import Question, compare

        return compare(self._project, Question(commit, hardware, by, best, where, tolerance))

    def compare_paths(
        self, base: AnyPath, head: AnyPath, *, best: str = "", where: str = "", tolerance: float | None = None
    ) -> Comparison:
        """Two logs or two folders. Nothing is stored, and the database need not exist."""
        from perfdb.intake.side_by_side import side_by_side
        from perfdb.queries.comparing.compare import Question

        question = Question(best=best, where=where, tolerance=tolerance)
        with side_by_side(self._project.folder, base, head, question) as (_, comparison):
            return comparison

    def check(
        self,
        commit: str = "",
        *,
        hardware: str = "",
        by: str = "",
        best: str = "",
        where: str = "",
        tolerance: float | None = None,
        allow: Collection[str] = (),
    ) -> Gate:
        """`compare`, held against perfdb.yaml and the golden values. `allow` may name failed, missing and suspects."""
        from perfdb.queries.comparing.gate import gate

        comparison = self.compare(commit, hardware=hardware, by=by, best=best, where=where, tolerance=tolerance)
        return gate(self._project, comparison, allow, tolerance)

    def check_paths(
        self,
        base: AnyPath,
        head: AnyPath,
        *,
        best: str = "",
        where: str = "",
        tolerance: float | None = None,
        allow: Collection[str] = (),
    ) -> Gate:
        """`check` on two logs or two folders."""
        from perfdb.intake.side_by_side import side_by_side
        from perfdb.queries.comparing.compare import Question
        from perfdb.queries.comparing.gate import gate

        question = Question(best=best, where=where, tolerance=tolerance)
        with side_by_side(self._project.folder, base, head, question) as (scratch, comparison):
            return gate(scratch, comparison, allow, tolerance)

    def accept(
        self, commit: str, *, reason: str = "", best: str = "", where: str = "", undo: bool = False
    ) -> Comparison:
        """Record that the regressions in `A..B` are meant, so that `check` passes them. Gives those rows."""
        from perfdb.intake.accepting import accept
        from perfdb.queries.comparing.compare import Question

        return accept(self._project, Question(commit, best=best, where=where), reason, undo=undo)

    def golden(self, commit: str = "", *, where: str = "", dry_run: bool = False) -> Golden:
        """Write golden values for `check`, from one commit or the latest results. Other series keep theirs."""
        from perfdb.queries.comparing.golden import golden_values, keep_golden

        found = golden_values(self._project, commit, where)
        return found if dry_run or not found.rows else keep_golden(self._project, found)
