"""`export`: every result as a plain row."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.answer import Record


class Exporting(Opened):
    """Adds `export` to a database."""

    def export(self, where: str = "") -> Iterator[Record]:
        """One plain row a result, with all that is known of it."""
        from perfdb.queries.export import export

        return export(self._project, where)
