"""`check`, and the two commands that tell it what to expect: `accept` and `golden`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Names, names
from perfdb.api.compare import Judging, tolerance_share

if TYPE_CHECKING:
    from perfdb.queries.check.gate import Gate
    from perfdb.queries.check.golden import Golden
    from perfdb.queries.compare.answer import Comparison


class Gating(Judging):
    """Adds `check`, `accept` and `golden` to a database."""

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
            return gate(project, comparison, names(allow))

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
