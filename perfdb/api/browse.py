"""`list`, `history`, `show`, `sources`, `values`, `export` and `coverage`.

`where` is a filter, and `ref` the git ref whose history to follow.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from perfdb.api.base import DatabaseBase
from perfdb.errors import UsageError
from perfdb.records import Series

if TYPE_CHECKING:
    from perfdb.queries.answer import Record
    from perfdb.queries.browse.coverage import Coverage
    from perfdb.queries.browse.history import History
    from perfdb.queries.browse.list import Listing
    from perfdb.queries.browse.show import RunDetail
    from perfdb.queries.browse.values import Values
    from perfdb.queries.files.sources import Sources


class BrowseMethods(DatabaseBase):
    """The methods of `Database` that show what is stored."""

    def list(self, where: str = "", *, ref: str | None = None) -> Listing:
        """Each series, with its latest value."""
        from perfdb.queries.browse.list import listing

        return listing(self._project, where, ref)

    def history(self, where: str | Collection[Series], *, ref: str | None = None) -> History:
        """The series that a filter picks, or those given, commit by commit."""
        from perfdb.queries.browse.history import history

        if not isinstance(where, str) and not (
            isinstance(where, Collection) and all(type(one) is Series for one in where)
        ):
            raise UsageError(f'Give a filter, such as "bert hw:a100", or a list of series; got {where!r:.60}.')
        return history(self._project, where, ref)

    def show(self, run: str) -> RunDetail:
        """One run, by its id or the start of it; or the latest of the one workload that a filter picks."""
        from perfdb.queries.browse.show import run_detail

        return run_detail(self._project, run)

    def sources(self, where: str = "", *, limit: int = 5000) -> Sources:
        """The ingested and the skipped files, newest first. A bare word also matches a file's path."""
        from perfdb.queries.files.sources import sources

        return sources(self._project, where, limit)

    def values(self, key: str = "", where: str = "", *, ref: str | None = None) -> Values:
        """The values of a filter's key, each with its count; with no key, the keys."""
        from perfdb.queries.browse.values import values

        return values(self._project, key, where, ref)

    def export(self, where: str = "") -> Iterator[Record]:
        """One plain row a result, with all that is known of it."""
        from perfdb.queries.browse.export import export

        return export(self._project, where)

    def coverage(self, where: str = "", *, commit: str | None = None) -> Coverage:
        """Each run that an ingested harness file plans, and whether it was measured.

        With `commit`, only runs at that commit count, and a plan that was measured elsewhere is `stale`. Besides the
        usual terms, `where` takes `kind:timing`, `kind:accuracy`, and `is:` with a state or with `missing`.
        """
        from perfdb.queries.browse.coverage import coverage

        return coverage(self._project, where, commit)
