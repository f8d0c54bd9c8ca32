"""`report`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from perfdb.api.base import DatabaseBase
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.queries.report.answer import Report


class ReportMethods(DatabaseBase):
    """The method of `Database` that makes something to send to a colleague."""

    def report(
        self,
        where: str = "",
        *,
        commit: str = "",
        ref: str | None = None,
        progress: Callable[[int, int, str], None] | None = None,
    ) -> Report:
        """Changes, causes, histories, pivots and frontiers, which its `save` writes as a page or a chart.

        With `commit` (`A..B`), that comparison comes first. `progress` is as for `changes`.
        """
        from perfdb.queries.report.gathering import report

        if not isinstance(commit, str):
            raise UsageError('Give the two sides as one text, such as "v1.0..v1.1".')
        return report(self._project, where, commit, ref, progress)
