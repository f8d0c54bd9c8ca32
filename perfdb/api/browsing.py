"""Looking at what is stored. `where` is a filter, and `ref` the git ref whose history to follow."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from perfdb.api.base import Opened

if TYPE_CHECKING:
    from perfdb.queries.answer import Record
    from perfdb.queries.history import History
    from perfdb.queries.listing import Listing
    from perfdb.queries.overview import Overview
    from perfdb.queries.run_detail import RunDetail
    from perfdb.queries.sources import RunList, Sources
    from perfdb.queries.values import Values
    from perfdb.records import Series
    from perfdb.stored import StoredSource


class Browsing(Opened):
    def list(self, where: str = "", *, ref: str | None = None) -> Listing:
        """Each series, with its latest value."""
        from perfdb.queries.listing import listing

        return listing(self._project, where, ref)

    def history(self, where: str | Collection[Series], *, ref: str | None = None) -> History:
        """The series that a filter picks, or those given, commit by commit."""
        from perfdb.queries.history import history

        return history(self._project, where, ref)

    def show(self, run: str) -> RunDetail:
        """One run, by its id or the start of it."""
        from perfdb.queries.run_detail import run_detail

        return run_detail(self._project, run)

    def log_lines(self, source: StoredSource, start: int = 1, count: int = 100) -> builtins.list[tuple[int, str]]:
        """(number, text) from the database's copy of a run's source."""
        from perfdb.queries.run_detail import source_lines

        return source_lines(self._project, source, start, count)

    def log_length(self, source: StoredSource) -> int:
        """The number of lines in the database's copy of a source."""
        from perfdb.queries.sources import line_count

        return line_count(self._project, source)

    def sources(self, where: str = "", *, limit: int = 5000) -> Sources:
        """The ingested and the skipped files, newest first. A bare word also matches a file's path."""
        from perfdb.queries.sources import sources

        return sources(self._project, where, limit)

    def runs(self, where: str = "", *, limit: int = 5000, source: StoredSource | None = None) -> RunList:
        """The runs of every file, newest file first, or of one."""
        from perfdb.queries.sources import runs

        return runs(self._project, where, limit, source)

    def values(self, key: str = "", where: str = "", *, ref: str | None = None) -> Values:
        """The values of a filter's key, each with its count; with no key, the keys."""
        from perfdb.queries.values import values

        return values(self._project, key, where, ref)

    def filter_for(self, series: Series, where: str = "") -> str:
        """A filter that picks one series, and keeps the terms of `where` that test runs, such as `since:7d`."""
        from perfdb.queries.values import narrowed_to

        return narrowed_to(self._project, series, where)

    def overview(self, *, ref: str | None = None) -> Overview:
        """The count of results, and the measured commits in order."""
        from perfdb.queries.overview import overview

        return overview(self._project, ref)

    def export(self, where: str = "") -> Iterator[Record]:
        """One plain row a result, with all that is known of it."""
        from perfdb.queries.export import export

        return export(self._project, where)
