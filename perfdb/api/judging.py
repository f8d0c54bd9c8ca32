"""Verdicts."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Opened

if TYPE_CHECKING:
    from perfdb.queries.comparison import Comparison


class Judging(Opened):
    def compare(
        self, commit: str = "", *, hardware: str = "", by: str = "", best: str = "", where: str = ""
    ) -> Comparison:
        """Two commits (`A..B`, `A...B`), two devices (`X..Y`), or two values of any key (`KEY=X..Y`)."""
        from perfdb.queries.compare import compare_commits

        return compare_commits(self._project, commit, where)

    def compare_paths(self, base: AnyPath, head: AnyPath, *, where: str = "") -> Comparison:
        """Two logs or two folders. Nothing is stored, and the database need not exist."""
        from perfdb.intake.side_by_side import compare_paths

        return compare_paths(self._project.folder, base, head, where)
