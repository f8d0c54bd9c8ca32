"""Joins a row of `stats.csv` or `launch_time.csv` to the log that tpu-perf copied it from. They are one run."""

from dataclasses import replace

from perfdb.ingest.context.precedence import with_context
from perfdb.ingest.document import Document
from perfdb.ingest.formats.sophgo.bmrt_test import runs_in
from perfdb.ingest.formats.sophgo.builds import log_name_params
from perfdb.ingest.formats.sophgo.work_logs import log_key
from perfdb.records import Origin, Result, Run

# A row's time is the whole loop's over its rounds, and the log's is the mean launch: the loop adds a little.
_SHARE_APART, _SECONDS_APART = 0.05, 2e-5
_TELLING = ("batch_size", "input_shape", "asym", "cores", "parallel")


class RowLogs:
    """Finds the log that each row of one file was copied from. A log belongs to one row at most."""

    def __init__(self, document: Document, metric: str) -> None:
        self._side_files, self._metric = document.side_files, metric
        self._logs: dict[str, Run | None] = {}
        self._taken: set[str] = set()

    def log_of(self, row: Run) -> Run | None:
        """The run in this row's log; None if no log has both its params and nearly its time."""
        mine = next((result.value for result in row.results if result.metric == self._metric), None)
        if mine is None or row.failure:
            return None
        gaps = {
            path: gap
            for path in self._paths(row)
            if path not in self._taken and (gap := self._gap(row, mine, self._log(path))) is not None
        }
        if not gaps:
            return None
        # Two builds can take the same time to the last digit; then the log's name decides.
        path = min(gaps, key=lambda path: (not _is_called(path, row), gaps[path]))
        self._taken.add(path)
        return self._logs[path]

    def _paths(self, row: Run) -> list[str]:
        if "/" in row.benchmark or row.benchmark.startswith("."):
            return []
        folders = (row.benchmark, f"{row.benchmark}-{row.env.get('shape', '').replace(':', '-').replace('/', '')}")
        found = [path for folder in folders for path in self._side_files.find(f"{folder}/run.*.log")]
        return [path for path in found if _could_be_called(path, row)]

    def _log(self, path: str) -> Run | None:
        if path not in self._logs:
            log = Document.of(self._side_files.read(path) or "", path)
            runs = list(runs_in(log))
            whole = len(runs) == 1 and not runs[0].failure
            self._logs[path] = replace(runs[0], key=log_key(log.text)) if whole else None
        return self._logs[path]

    def _gap(self, row: Run, mine: float, log: Run | None) -> float | None:
        stated = {key: value for key, value in row.params.items() if key in _TELLING}
        if log is None or any(log.params.get(key, value) != value for key, value in stated.items()):
            return None
        for result in log.results:
            if result.metric == self._metric:
                # The harness takes the mean of the loops for stats.csv, and the first for launch_time.csv.
                loops = result.samples or [result.value]
                gap = abs(mine - (sum(loops) / len(loops) if self._metric == "latency" else loops[0]))
                return gap if gap <= _SHARE_APART * mine + _SECONDS_APART else None
        return None


def same_run(row: Run, log: Run) -> Run:
    """Gives a row its log's key and chip, so that the two are stored as one run."""
    if log.hardware and "hardware" not in log.origins:
        return with_context(replace(row, key=log.key), Origin.FILE, hardware=log.hardware)
    return with_context(replace(row, key=log.key), Origin.INFERRED, hardware=row.hardware or log.hardware)


def with_log(row: Run, log: Run) -> Run:
    """Adds a log's samples and other figures to its row, so that the row is the version that gets stored."""
    logged = {result.metric: replace(result, line=row.line, sample_lines=()) for result in log.results}
    results = [_with_samples(result, logged.pop(result.metric, None)) for result in row.results]
    return replace(same_run(row, log), results=[*results, *logged.values()], env={**log.env, **row.env})


def _with_samples(result: Result, logged: Result | None) -> Result:
    return replace(result, samples=logged.samples, steps=logged.steps) if logged else result


def _is_called(path: str, row: Run) -> bool:
    return log_name_params(path.rpartition("/")[2]).get("precision") == row.params.get("precision")


def _could_be_called(path: str, row: Run) -> bool:
    """A folder's name is free text, so a BF16 build's may say fp16; TPU-MLIR's logs are named by the harness."""
    named = log_name_params(path.rpartition("/")[2])
    if any(named.get(key) != row.params.get(key) for key in ("asym", "parallel")):
        return False
    if named.get("batch_size", row.params.get("batch_size")) != row.params.get("batch_size"):
        return False
    return "compilation" in path or "precision" not in named or "precision" not in row.params or _is_called(path, row)
