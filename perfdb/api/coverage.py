"""What harness files plan, against what was measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.coverage import Coverage


class Planning(Opened):
    """Adds `coverage` to a database."""

    def coverage(self, where: str = "", *, commit: str | None = None) -> Coverage:
        """Each run that an ingested harness file plans, and whether it was measured.

        With `commit`, only runs at that commit count, and a plan that was measured elsewhere is `stale`. Besides the
        usual terms, `where` takes `kind:timing`, `kind:accuracy`, and `is:` with a state or with `missing`.
        """
        from perfdb.queries.coverage import coverage

        with self._project.store.reading() as reader:
            return coverage(self._project, reader, where, commit)
