"""Putting results in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, SupportsFloat

from perfdb.api.base import AnyPath, Opened

if TYPE_CHECKING:
    from perfdb.ingest.context import Flags
    from perfdb.intake.pipeline import Progress
    from perfdb.intake.summary import IngestSummary
    from perfdb.records import Better, Commit, Param


class Ingesting(Opened):
    def ingest(
        self,
        *paths: AnyPath,
        commit: str | None = None,
        hardware: str | None = None,
        benchmark: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        format: str | None = None,
        spec: AnyPath | None = None,
        again: bool = False,
        force: bool = False,
        dry_run: bool = False,
        keep_source: bool = True,
        progress: Progress | None = None,
    ) -> IngestSummary:
        """Store what files, folders and archives hold. A file that cannot be read is in the summary, not raised."""
        from perfdb.intake.pipeline import IngestOptions, ingest

        flags = self._flags(commit, hardware, benchmark, backend, params, force)
        options = IngestOptions(
            flags, format, self._project.folder / spec if spec else None, again, dry_run, keep_source
        )
        return ingest(self._project, [os.fspath(path) for path in paths], options, progress)

    def add(
        self,
        benchmark: str,
        metric: str,
        values: Sequence[float | str],
        *,
        unit: str = "",
        better: Better | None = None,
        commit: str | None = None,
        hardware: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        time: str | None = None,
        dry_run: bool = False,
    ) -> IngestSummary:
        """Store numbers, one run each. A value given as text keeps its printed precision."""
        from perfdb.intake.typed import add_rows, typed_rows

        rows = typed_rows(benchmark, metric, values, unit, better, time)
        return add_rows(self._project, rows, self._flags(commit, hardware, None, backend, params), dry_run=dry_run)

    def record(
        self,
        benchmark: str,
        results: Mapping[str, SupportsFloat | Iterable[SupportsFloat]],
        *,
        units: Mapping[str, str] | None = None,
        better: Mapping[str, Better] | None = None,
        warmup: int = 0,
        commit: str | None = None,
        hardware: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        env: Mapping[str, object] | None = None,
        failure: str | None = None,
    ) -> IngestSummary:
        """Store one run that has just been measured. Each metric has a number, or samples that begin with the warm-up.

        If `commit` is the one checked out and tracked files differ from it, the run is marked dirty.
        """
        from perfdb.intake.typed import add_rows, recorded_rows

        flags = self._flags(commit, hardware, None, backend, params)
        facts = {"env": {key: str(value) for key, value in (env or {}).items()}, "failure": failure}
        facts["dirty"] = self._changes_since(flags.commit) if flags.commit else None
        rows = recorded_rows(benchmark, results, units or {}, better or {}, warmup, facts)
        return add_rows(self._project, rows, flags, dry_run=False)

    def _changes_since(self, commit: Commit) -> str | None:
        from perfdb.runners.checkout import revision_of
        from perfdb.settings.run import benchmark_outputs

        current = revision_of(self._project.folder, benchmark_outputs(self._project.settings))
        return current.dirty if current and current.commit.name == commit.name else None

    def _flags(
        self,
        commit: str | None,
        hardware: str | None,
        benchmark: str | None,
        backend: str | None,
        params: Mapping[str, Param] | None,
        force: bool = False,
    ) -> Flags:
        from perfdb.git import check_is_one_commit
        from perfdb.hardware import device_name
        from perfdb.ingest.context import Flags
        from perfdb.params import given_params
        from perfdb.text import plain

        commit, hardware, benchmark, backend = (
            plain(text or "").strip() for text in (commit, hardware, benchmark, backend)
        )
        known = check_is_one_commit(self._project.typed_commit(commit)) if commit else None
        return Flags(
            known, device_name(hardware) or None, benchmark or None, backend or None, given_params(params or {}), force
        )
