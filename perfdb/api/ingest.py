"""Putting results in."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, SupportsFloat

from perfdb.api.base import AnyPath, Opened, flattened, mapping

if TYPE_CHECKING:
    from perfdb.ingest.context.precedence import Flags
    from perfdb.records import Better, Commit, Notice, Param
    from perfdb.writes.ingest.pipeline import Progress
    from perfdb.writes.ingest.summary import IngestSummary

_MOST_IDS = 8


class Ingesting(Opened):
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

        A `commit` such as `HEAD-dirty` marks the runs as made with uncommitted changes.
        """
        from perfdb.writes.ingest.pipeline import IngestOptions, ingest

        flags = self._flags(commit, hardware, benchmark, backend, params, force, env)
        options = IngestOptions(
            flags, format, self._project.folder / spec if spec else None, again, dry_run, keep_source
        )
        places: list[AnyPath] = flattened(paths)
        summary = ingest(self._project, [os.fspath(place) for place in places], options, progress)
        if flags.commit and not flags.dirty and flags.commit.name in summary.commits:
            summary.warnings += self._doubts(str(commit), flags.commit, summary.run_ids)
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
        return add_rows(self._project, rows, flags, dry_run=dry_run)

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
        facts["dirty"] = self._changes_since(flags.commit) if flags.commit else None
        results, units, better = mapping("results", results), mapping("units", units), mapping("better", better)
        rows = recorded_rows(benchmark, results, units, better, warmup, facts)
        return add_rows(self._project, rows, flags, dry_run=False)

    def _changes_since(self, commit: Commit) -> str | None:
        from perfdb.runners.launch.checkout import revision_of
        from perfdb.settings.run import benchmark_outputs

        current = revision_of(self._project.folder, benchmark_outputs(self._project.settings))
        return current.dirty if current and current.commit.name == commit.name else None

    def _doubts(self, typed: str, commit: Commit, run_ids: Sequence[str]) -> list[Notice]:
        """A log may be older than an edit, and a label may be meant, so neither is decided for the user."""
        from perfdb.records import Notice

        repository, flag = self._project.repository, f"--commit {typed}"
        runs = f"run:{','.join(id[:8] for id in run_ids)}" if len(run_ids) <= _MOST_IDS else "FILTER"
        if not repository.exists or commit.name in self._project.listed_commits:
            return []
        if commit.time is None:
            mend = f"perfdb edit --where commit={shlex.quote(typed)} --set commit=NAME"
            return [
                Notice(
                    flag,
                    f"git does not know it, so it is a label with no place in the history. If it is a slip: {mend}",
                )
            ]
        if (head := repository.resolve("HEAD")) and head.name == commit.name and self._changes_since(commit):
            mend = f"perfdb edit --where {runs} --set dirty=true"
            return [Notice(flag, f"tracked files differ from it. If the logs were made with those changes: {mend}")]
        return []

    def _flags(
        self,
        commit: str | None,
        hardware: str | None,
        benchmark: str | None,
        backend: str | None,
        params: Mapping[str, Param] | None,
        force: bool = False,
        env: Mapping[str, object] | None = None,
    ) -> Flags:
        """A param called `env.NAME` is a key of env, as in an export's columns."""
        from perfdb.git import UNKNOWN_CHANGES, check_is_one_commit, without_dirty
        from perfdb.ingest.context.precedence import Flags
        from perfdb.safety.text import plain
        from perfdb.settings.context import ENV
        from perfdb.terms.hardware import device_name
        from perfdb.terms.params import given_params

        commit, hardware, benchmark, backend = (
            plain(str(text or "")).strip() for text in (commit, hardware, benchmark, backend)
        )
        commit, is_dirty = without_dirty(commit)
        known = check_is_one_commit(self._project.typed_commit(commit)) if commit else None
        dirty = self._changes_since(known) or UNKNOWN_CHANGES if known and is_dirty else None
        given = {**mapping("params", params), **{ENV + key: value for key, value in mapping("env", env).items()}}
        texts = {plain(key[len(ENV) :]): plain(str(given.pop(key))) for key in list(given) if key.startswith(ENV)}
        named = known, device_name(hardware) or None, benchmark or None, backend or None
        return Flags(*named, given_params(given), force, {key: text for key, text in texts.items() if text}, dirty)
