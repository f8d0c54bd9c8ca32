"""Putting results in."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, SupportsFloat

from perfdb.api.base import AnyPath, DatabaseBase, flattened, mapping

if TYPE_CHECKING:
    from perfdb.ingest.context.precedence import Flags
    from perfdb.records import Better, Notice, Param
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
        from perfdb.writes.ingest.pipeline import IngestOptions, ingest

        given: list[AnyPath] = flattened(paths)
        places = [os.fspath(place) for place in given]
        flags = self._flags(commit, hardware, benchmark, backend, params, force, env, results=places)
        options = IngestOptions(
            flags, format, self._project.folder / spec if spec else None, again, dry_run, keep_source
        )
        summary = ingest(self._project, places, options, progress)
        if flags.commit and flags.commit.name in summary.commits:
            summary.warnings += self._commit_warnings(str(commit), flags)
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
        from perfdb.writes.add import add_rows, typed_rows

        numbers: list[float | str] = flattened([values])
        rows = typed_rows(benchmark, metric, numbers, unit, better, time)
        flags = self._flags(commit, hardware, None, backend, params, env=env)
        summary = add_rows(self._project, rows, flags, dry_run=dry_run)
        if flags.dirty:
            summary.warnings += self._commit_warnings(str(commit), flags)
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
        from perfdb.writes.add import add_rows, recorded_rows

        flags = self._flags(commit, hardware, None, backend, params)
        if isinstance(failure, BaseException):
            failure = f"{type(failure).__name__}: {failure}".removesuffix(": ")
        texts = {key: str(value) for key, value in mapping("env", env).items()}
        facts: dict[str, object] = {"env": texts, "failure": str(failure) if failure else None}
        results, units, better = mapping("results", results), mapping("units", units), mapping("better", better)
        rows = recorded_rows(benchmark, results, units, better, warmup, facts)
        return add_rows(self._project, rows, flags, dry_run=False)

    def _commit_warnings(self, typed: str, flags: Flags) -> list[Notice]:
        """Say so where the runs will not join the commit's history: they are dirty, or git does not know it."""
        from perfdb.records import Notice

        project, commit = self._project, flags.commit
        if flags.dirty_since is not None:
            message = (
                f"tracked files differ from it, so results written since they changed are stored as {typed}-dirty. "
                "If benchmarks write those files, list them under run.outputs in perfdb.yaml."
            )
        elif commit and commit.time is None and project.repository.exists and commit.name not in project.listed_commits:
            mend = f"perfdb edit --where commit={shlex.quote(typed)} --set commit=NAME"
            message = f"git does not know it, so it is a label with no place in the history. If it is a slip: {mend}"
        else:
            return []
        return [Notice(f"--commit {typed}", message)]

    def _flags(
        self,
        commit: str | None = None,
        hardware: str | None = None,
        benchmark: str | None = None,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        force: bool = False,
        env: Mapping[str, object] | None = None,
        results: Sequence[str] = (),
    ) -> Flags:
        """The context that the caller gives, normalised. A param called `env.NAME` is a key of env, as in an export.

        `results` are the paths being ingested. A tracked file among them is an output, and no change to the code.
        """
        from perfdb.git import UNKNOWN_CHANGES, check_is_one_commit, without_dirty
        from perfdb.ingest.context.precedence import Flags
        from perfdb.runners.launch.checkout import uncommitted_changes
        from perfdb.safety.text import plain
        from perfdb.settings.context import ENV
        from perfdb.settings.run import benchmark_outputs
        from perfdb.terms.hardware import device_name
        from perfdb.terms.params import given_params

        commit, hardware, benchmark, backend = (
            plain(str(text or "")).strip() for text in (commit, hardware, benchmark, backend)
        )
        commit, is_dirty = without_dirty(commit)
        known = check_is_one_commit(self._project.typed_commit(commit)) if commit else None
        dirty, since = None, None
        if known and (head := self._project.repository.resolve("HEAD")) and head.name == known.name:
            dirty, since = uncommitted_changes(self._project.folder, benchmark_outputs(self._project.settings), results)
        if is_dirty:
            dirty, since = dirty or UNKNOWN_CHANGES, None
        given = {**mapping("params", params), **{ENV + key: value for key, value in mapping("env", env).items()}}
        texts = {plain(key[len(ENV) :]): plain(str(given.pop(key))) for key in list(given) if key.startswith(ENV)}
        named = known, device_name(hardware) or None, benchmark or None, backend or None
        texts = {key: text for key, text in texts.items() if text}
        return Flags(*named, given_params(given), force, texts, dirty, since)
