"""Rows, one a result, gathered into runs."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.formats.own.fields import HARDWARE_SPELLINGS, RESULT_FIELDS, RUN_FIELDS, Row, records_in_row
from perfdb.records import Result, Run
from perfdb.stored import HOST_KEYS
from perfdb.terms.params import SHARED_PARAMS, param_key

_OPEN_RUNS = 20_000
"""How far apart the lines of one run may lie. Without a bound, a large file could not be streamed."""
_OTHER_SPELLINGS = {
    "hardware": HARDWARE_SPELLINGS,
    "commit": ("sha", "git_sha", "git_commit", "commit_id", "commit_hash", "revision"),
    "time": ("date", "timestamp"),
}


@dataclass(slots=True)
class _GrowingRun:
    key: object
    run: Run
    """Its results are a list that is still growing."""
    results: list[Result]
    series: set[tuple[str, str]]


def runs_from(rows: Iterable[tuple[int, Row]], document: Document) -> Iterator[Run]:
    """Gathers rows into runs. A bad row is left out with a warning; if all are bad, raises ReadError."""
    drafts: deque[_GrowingRun] = deque()
    open_drafts: dict[object, _GrowingRun] = {}
    known = {*RESULT_FIELDS, *RUN_FIELDS}
    for line, row in rows:
        results: list[Result] = []
        try:
            run, result = records_in_row(row, line, results)
        except (ValueError, TypeError, OverflowError) as error:
            document.warn(f"{error}. This line is left out.", line)
            continue
        if not known.issuperset(row):
            _warn_of_strangers(row.keys() - known, run, document, line)
            known.update(row)
        key, series = _key(row, run), (result.metric, result.unit) if result else ("", "")
        draft = open_drafts.get(key)
        if draft is None or series in draft.series:
            draft = open_drafts[key] = _GrowingRun(key, run, results, set())
            drafts.append(draft)
        draft.series.add(series)
        if result:
            draft.results.append(result)
        if len(drafts) > _OPEN_RUNS:
            oldest = drafts.popleft()
            if open_drafts.get(oldest.key) is oldest:
                del open_drafts[oldest.key]
            yield oldest.run
    if not drafts and document.warnings:
        first = document.warnings[0]
        raise ReadError(first.message.replace("This line is left out", "Mend it and ingest again"), first.line)
    yield from (draft.run for draft in drafts)


def _key(row: Row, run: Run) -> object:
    """What the lines of one run agree on. Even under one `run` key, two devices or commits are never one run."""
    params = run.params and repr(sorted(run.params.items()))
    identity = (run.benchmark, run.backend, params or "", run.hardware, run.commit and run.commit.name)
    if row.get("run") is not None:
        return str(row["run"]), identity
    env = repr(sorted(run.env.items())) if run.env else ""
    return identity, run.time, env, run.failure, run.dirty, run.excluded, run.exported_from


def _warn_of_strangers(names: Iterable[str], run: Run, document: Document, line: int) -> None:
    for name in sorted(names):
        if param_key(name) in SHARED_PARAMS or name in HOST_KEYS or name.startswith(("params.", "env.")):
            continue
        if meant := next((field for field, spellings in _OTHER_SPELLINGS.items() if name in spellings), None):
            if not getattr(run, meant):
                document.warn(f"{name} is kept in env. If it is the {meant}, call it {meant}.", line)
        else:
            document.warn(f"{name} is kept in env. If it defines the work, call it params.{name}.", line)
