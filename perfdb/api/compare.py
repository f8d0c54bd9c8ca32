"""`compare`. A `tolerance` is a share, such as 0.05."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Names, Opened, names
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.project import Project
    from perfdb.queries.compare.answer import Comparison


class Judging(Opened):
    """Adds `compare` to a database."""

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
        with self._compared(commit, hardware, by, paths, best, where, tolerance_share(tolerance)) as (_, comparison):
            return comparison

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

        return side_by_side(self._project.folder, *paths, question)


def tolerance_share(tolerance: float | str | None) -> float | None:
    """A tolerance as a share. A number from 1 up is refused: it is far more often a slip for a percentage."""
    from perfdb.settings.gate import percentage

    if tolerance is None:
        return None
    share = percentage(tolerance) if isinstance(tolerance, str) else tolerance if 0 <= tolerance < 1 else None
    if share is None:
        raise UsageError(f"The tolerance is a percentage such as 5%, or in Python a share under 1; got {tolerance}.")
    return share
