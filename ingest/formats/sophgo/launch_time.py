"""tpu-perf's `launch_time.csv`: the figures of each build's first launch line."""

import math
from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.sophgo.row_logs import RowLogs, same_run
from perfdb.ingest.formats.sophgo.sheets import SheetRow, read_rows, timed_build
from perfdb.ingest.formats.sophgo.stats import chip_beside
from perfdb.ingest.tables.delimited import find_header
from perfdb.records import Origin, Result, Run

_MICROSECOND = 1e-6


def _is_header(names: set[str]) -> bool:
    return {"name", "shape", "total_time", "npu_time", "core1_time", "core2_time", "cpu_time"} <= names


def _parse(document: Document) -> Iterator[Run]:
    logs, chip = RowLogs(document, "latency[launch]"), chip_beside(document)
    for run in _runs(document):
        if chip and not run.hardware:
            run = replace(run, hardware=chip, origins={"hardware": Origin.INFERRED})
        yield same_run(run, log) if (log := logs.log_of(run)) else run


def _runs(document: Document) -> Iterator[Run]:
    for row in read_rows(document, _is_header, "name, shape, total_time and npu_time"):
        run = timed_build(row)
        total, npu = row.result("latency[launch]", "total_time", "ms"), row.result("latency[npu]", "npu_time", "ms")
        if not total or not npu:
            yield replace(run, failure="no time was measured", failure_line=row.line)
            continue
        yield replace(run, results=[total, npu, *_parts(row, total.value - npu.value)])


def _parts(row: SheetRow, host_seconds: float) -> list[Result]:
    """The harness copies the line's first five numbers, whatever they mean. The host's share shows which they are."""
    for column in ("cpu_time", "core1_time"):
        host = row.result("latency[host]", column, "ms")
        if host and math.isclose(host.value, host_seconds, abs_tol=_MICROSECOND / 2):
            if column == "core1_time":
                return [host]
            cores = [row.result(f"latency[npu:{core}]", f"core{core + 1}_time", "ms") for core in (0, 1)]
            return [*filter(None, cores), host]
    return []


FORMAT = Format(
    name="tpu-perf-launch-time",
    summary="Sophgo tpu-perf launch_time.csv: one launch, split between the NPU's cores and the host",
    recognise=lambda document: (
        "core1_time" in document.opening.lower() and find_header(document, _is_header) is not None
    ),
    parse=_parse,
)
