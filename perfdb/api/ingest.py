"""Putting results in."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, SupportsFloat

from perfdb.api.base import AnyPath, DatabaseBase, flattened, mapping

if TYPE_CHECKING:
    from perfdb.records import Better, Param
    from perfdb.writes.ingest.pipeline import Progress
    from perfdb.writes.ingest.summary import IngestSummary


class IngestMethods(DatabaseBase):
    """The methods of `Database` that store results."""

    def ingest(
        self,
        *paths: AnyPath | Iterable[AnyPath],
        commit: str | None = None,
        hardware: str | None = None,
        benchmark: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        env: Mapping[str, object] | None = None,
        format: str | None = None,
        spec: AnyPath | None = None,
        again: bool = False,
        force: bool = False,
        dry_run: bool = False,
        keep_source: bool = True,
        progress: Progress | None = None,
    ) -> IngestSummary:
        """Store what files, folders and archives hold. A file that cannot be read is in the summary, not raised.

        If `commit` is the one checked out, a file written after a tracked file was changed gives dirty runs.
        A `commit` such as `HEAD-dirty` marks all the runs so.
        """
        from perfdb.api.flags import commit_warnings, given_flags
        from perfdb.writes.ingest.pipeline import IngestOptions, ingest

        given: list[AnyPath] = flattened(paths)
        places = [os.fspath(place) for place in given]
        flags = given_flags(
            self._project, commit, hardware, benchmark, backend, params, env, force=force, results=places
        )
        options = IngestOptions(
            flags, format, self._project.folder / spec if spec else None, again, dry_run, keep_source
        )
        summary = ingest(self._project, places, options, progress)
        if flags.commit and flags.commit.name in summary.commits:
            summary.warnings += commit_warnings(self._project, str(commit), flags)
        return summary

    def add(
        self,
        benchmark: str,
        metric: str,
        values: float | str | Iterable[float | str],
        *,
        unit: str = "",
        better: Better | None = None,
        commit: str | None = None,
        hardware: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        env: Mapping[str, object] | None = None,
        time: str | None = None,
        dry_run: bool = False,
    ) -> IngestSummary:
        """Store numbers, one run each. A value given as text keeps its printed precision."""
        from perfdb.api.flags import commit_warnings, given_flags
        from perfdb.writes.add import add_rows, typed_rows

        numbers: list[float | str] = flattened([values])
        rows = typed_rows(benchmark, metric, numbers, unit, better, time)
        flags = given_flags(self._project, commit, hardware, None, backend, params, env)
        summary = add_rows(self._project, rows, flags, dry_run=dry_run)
        if flags.dirty:
            summary.warnings += commit_warnings(self._project, str(commit), flags)
        return summary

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
        failure: str | BaseException | None = None,
    ) -> IngestSummary:
        """Store one run that has just been measured. Each metric has a number, or samples that begin with the warm-up.

        If `commit` is the one checked out and tracked files differ from it, the run is marked dirty.
        """
        from perfdb.api.flags import given_flags
        from perfdb.writes.add import add_rows, recorded_rows

        flags = given_flags(self._project, commit, hardware, None, backend, params)
        if isinstance(failure, BaseException):
            failure = f"{type(failure).__name__}: {failure}".removesuffix(": ")
        texts = {key: str(value) for key, value in mapping("env", env).items()}
        facts: dict[str, object] = {"env": texts, "failure": str(failure) if failure else None}
        results, units, better = mapping("results", results), mapping("units", units), mapping("better", better)
        rows = recorded_rows(benchmark, results, units, better, warmup, facts)
        return add_rows(self._project, rows, flags, dry_run=False)
