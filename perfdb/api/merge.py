"""Keeping databases whole, joining them, and what is installed."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, Opened, flattened
from perfdb.errors import UsageError
from perfdb.store.engines.location import locate
from perfdb.store.store import Store

if TYPE_CHECKING:
    from perfdb.queries.doctor import Diagnosis
    from perfdb.queries.formats import FormatList
    from perfdb.writes.ingest.pipeline import Progress
    from perfdb.writes.merge import MergeSummary


class Upkeep(Opened):
    def merge(
        self, *others: AnyPath | Iterable[AnyPath], dry_run: bool = False, progress: Progress | None = None
    ) -> MergeSummary:
        """Take in the runs, sources and edits of other databases, by path or URL. They are only read."""
        from perfdb.writes.merge import merge

        places: list[AnyPath] = flattened(others)
        if not places or not all(map(os.fspath, places)):
            raise UsageError("Name the databases to take in, as in: perfdb merge shard1.db shard2.db")
        with ExitStack() as stack:
            stores = [stack.enter_context(closing(Store(locate(other, self._project.folder)))) for other in places]
            return merge(self._project, stores, dry_run=dry_run, progress=progress)

    def doctor(self) -> Diagnosis:
        """Check the whole database, perfdb.yaml and the files that go with it, and list what is installed."""
        from perfdb.queries.doctor import diagnose

        return diagnose(self._project)

    def formats(self) -> FormatList:
        """Every format that ingest reads here: built in, from packages, and from the rule files of perfdb.yaml."""
        from perfdb.queries.formats import format_list

        return format_list(self._project)
