"""Mending what is stored. An empty filter is an error; `*` picks every run."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from perfdb.api.base import Opened, mapping
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.records import Param
    from perfdb.writes.edit import MendSummary
    from perfdb.writes.ingest.pipeline import Progress
    from perfdb.writes.ingest.summary import IngestSummary


class Mending(Opened):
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
