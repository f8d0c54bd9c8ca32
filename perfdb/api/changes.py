"""`changes`. `where` is a filter, and `ref` the git ref whose history to follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.changes.answer import Changes


class Surveying(Opened):
    """Adds `changes` to a database."""

    def changes(
        self, where: str = "", *, ref: str | None = None, progress: Callable[[int, int, str], None] | None = None
    ) -> Changes:
        """Steps, drift, failures and vanished series in every history, worst first.

        Terms on commits and times pick among the changes; each is still judged on its whole history.
        `progress` is called with (series done, series in all, a benchmark's name); what it raises ends the call.
        """
        from perfdb.queries.changes.ranking import changes

        return changes(self._project, where, ref, progress)
