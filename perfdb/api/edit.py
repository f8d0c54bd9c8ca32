"""`edit`, `exclude`, `rm`, `reingest`, `setups`, `merge`, `sync`, `doctor` and `formats`.

An edit with an empty filter is an error; `*` picks every run.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, DatabaseBase, flattened, mapping
from perfdb.errors import UsageError
from perfdb.store.engines.location import locate
from perfdb.store.store import Store

if TYPE_CHECKING:
    from perfdb.queries.doctor import Diagnosis
    from perfdb.queries.files.formats import FormatList
    from perfdb.records import Param
    from perfdb.writes.edit import MendSummary
    from perfdb.writes.ingest.pipeline import Progress
    from perfdb.writes.ingest.summary import IngestSummary
    from perfdb.writes.merge import MergeSummary
    from perfdb.writes.setups.command import Setups
    from perfdb.writes.sync.exchange import SyncSummary


class EditMethods(DatabaseBase):
    """The methods of `Database` that correct what is stored, and look after it."""

    def edit(
        self,
        where: str,
        values: Mapping[str, Param | None] | None = None,
        *,
        once: bool = False,
        undo: bool = False,
        dry_run: bool = False,
    ) -> MendSummary:
        """Set the benchmark, backend, hardware, commit, status, dirty, params or `env.NAME`; None takes one away.

        Picking runs by a name alone and setting that name is a rename, which later ingests follow unless `once`.
        `undo` takes back each run's latest edit.
        """
        from perfdb.writes.edit import edit, undo_edit

        if undo and values:
            raise UsageError("Give either --set or --undo.")
        if undo:
            return undo_edit(self._project, where, dry_run=dry_run)
        return edit(self._project, where, mapping("values", values), once=once, dry_run=dry_run)

    def exclude(
        self, where: str, reason: str | None = None, *, undo: bool = False, dry_run: bool = False
    ) -> MendSummary:
        """Keep runs out of verdicts, histories and rankings; with `undo`, let them count again."""
        from perfdb.writes.edit import exclude

        if not undo and not (reason or "").strip():
            raise UsageError("Say why, as in --reason 'node throttled', or give --undo.")
        return exclude(self._project, where, None if undo else reason, dry_run=dry_run)

    def rm(self, where: str, *, dry_run: bool = False) -> MendSummary:
        """Delete runs. Another ingest or a merge does not bring them back."""
        from perfdb.writes.edit import remove

        return remove(self._project, where, dry_run=dry_run)

    def reingest(
        self, where: str | None = None, *, dry_run: bool = False, progress: Progress | None = None
    ) -> IngestSummary:
        """Parse the kept sources again: all of them, or those of the runs that a filter picks. Flags and edits hold."""
        from perfdb.writes.reingest import reingest

        return reingest(self._project, where, dry_run=dry_run, progress=progress)

    def setups(self, where: str = "", *, name: str | None = None, repeats: bool = False, undo: bool = False) -> Setups:
        """The params that keep runs of different setups apart.

        `name` renames the param of the runs that `where` picks, and `repeats` takes those runs as repeats after all.
        Later ingests follow either choice, until `undo` takes it back.
        """
        from perfdb.writes.setups.command import choose, list_setups

        if name is None and not repeats and not undo:
            return list_setups(self._project, where)
        return choose(self._project, where, name=name, repeats=repeats, undo=undo)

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

    def sync(
        self, remote: str = "origin", *, pull: bool = False, logs: bool = False, progress: Progress | None = None
    ) -> SyncSummary:
        """Join this database with the copy in a git remote, given by name or URL.

        `pull` sends nothing, and `logs` sends the kept logs too. A refused push raises nothing: see `refusal`.
        """
        from perfdb.writes.sync.exchange import sync

        return sync(self._project, remote, pull_only=pull, logs=logs, progress=progress)

    def doctor(self) -> Diagnosis:
        """Check the whole database, perfdb.yaml and the files that go with it, and list what is installed."""
        from perfdb.queries.doctor import diagnose

        return diagnose(self._project)

    def formats(self) -> FormatList:
        """Every format that ingest reads here: built in, from packages, and from the rule files of perfdb.yaml."""
        from perfdb.queries.files.formats import format_list

        return format_list(self._project)
