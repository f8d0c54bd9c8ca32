"""`list` and `history`. `where` is a filter, and `ref` the git ref whose history to follow."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from perfdb.api.base import Opened
from perfdb.errors import UsageError
from perfdb.records import Series

if TYPE_CHECKING:
    from perfdb.queries.history import History
    from perfdb.queries.list import Listing


class Browsing(Opened):
    """Adds `list` and `history` to a database."""

    def list(self, where: str = "", *, ref: str | None = None) -> Listing:
        """Each series, with its latest value."""
        from perfdb.queries.list import listing

        return listing(self._project, where, ref)

    def history(self, where: str | Collection[Series], *, ref: str | None = None) -> History:
        """The series that a filter picks, or those given, commit by commit."""
        from perfdb.queries.history import history

        if not isinstance(where, str) and not (
            isinstance(where, Collection) and all(type(one) is Series for one in where)
        ):
            raise UsageError(f'Give a filter, such as "bert hw:a100", or a list of series; got {where!r:.60}.')
        return history(self._project, where, ref)
