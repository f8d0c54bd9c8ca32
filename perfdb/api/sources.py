"""`sources`: the files that were ingested."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.sources import Sources


class Tracing(Opened):
    """Adds `sources` to a database."""

    def sources(self, where: str = "", *, limit: int = 5000) -> Sources:
        """The ingested and the skipped files, newest first. A bare word also matches a file's path."""
        from perfdb.queries.sources import sources

        return sources(self._project, where, limit)
