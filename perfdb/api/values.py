"""`values`: what a filter can ask for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.values import Values


class Counting(Opened):
    """Adds `values` to a database."""

    def values(self, key: str = "", where: str = "", *, ref: str | None = None) -> Values:
        """The values of a filter's key, each with its count; with no key, the keys."""
        from perfdb.queries.values import values

        return values(self._project, key, where, ref)
