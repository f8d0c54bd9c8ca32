"""tpu-perf's `stats.csv`: one timed build a row."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.sophgo.builds import rate, throughput
from perfdb.ingest.formats.sophgo.chips import Target, infer_target
from perfdb.ingest.formats.sophgo.row_logs import RowLogs, with_log
from perfdb.ingest.formats.sophgo.sheets import SheetRow, read_rows, timed_build
from perfdb.ingest.tables.delimited import find_header
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Origin, Result, Run

_TIME_COLUMN = re.compile(r"time(?:\W{1,2}ms\W)?")


def _is_header(names: set[str]) -> bool:
    return {"name", "shape", "gops", "mac_utilization"} <= names


def _parse(document: Document) -> Iterator[Run]:
    logs = RowLogs(document, "latency")
    for run in _runs(document):
        yield with_log(run, log) if (log := logs.log_of(run)) else run


def chip_beside(document: Document) -> str | None:
    """The chip of the `stats.csv` in the same folder, for the files that give no hint of their own."""
    return _chip_of(document.side_files.read("stats.csv") or "")


@lru_cache(maxsize=4)
def _chip_of(text: str) -> str | None:
    try:
        chips = {run.hardware for run in _runs(Document.of(text)) if run.hardware}
    except ReadError:
        return None
    return chips.pop() if len(chips) == 1 else None


def _runs(document: Document) -> Iterator[Run]:
    chip: str | None = None
    unlabelled: Counter[tuple[object, ...]] = Counter()
    for row in read_rows(document, _is_header, "name, shape, gops and mac_utilization"):
        run = _with_target(_measured(row), row, chip)
        # One file is written for one chip, so a row with no `gops` takes the chip of the rows above it.
        chip = run.hardware or chip
        if "precision" not in run.params:
            # The oldest releases print a float build and an integer build alike. They must not pass for repeats.
            alike = (run.benchmark, *run.params.items())
            unlabelled[alike] += 1
            if unlabelled[alike] > 1:
                run = replace(run, params={**run.params, "build": unlabelled[alike]})
        yield run


def _latency(row: SheetRow) -> Result | None:
    return row.result("latency", next(filter(_TIME_COLUMN.fullmatch, row.cells), "time"), "ms")


def _measured(row: SheetRow) -> Run:
    run, latency = timed_build(row), _latency(row)
    if latency is None or math.isnan(latency.value):
        return replace(run, failure="no time was measured", failure_line=row.line)
    operations = (number_or_none(row.cells["gops"]) or 0) * 1e9
    ddr = row.result("ddr_utilization", _ddr_column(row))
    results = [
        latency,
        *throughput(latency, run.params),
        *rate("achieved_ops", "ops/s", operations, latency),
        row.result("mac_utilization", "mac_utilization"),
        ddr and replace(ddr, label="ddr_utilization"),
        row.result("cpu_usage", "cpu_usage" if "cpu_usage" in row.cells else "processor_usage"),
    ]
    return replace(run, results=list(filter(None, results)))


def _ddr_column(row: SheetRow) -> str:
    """With --cmodel, the newest release writes two estimates before the DDR figure, against its own header."""
    shifted = "cmodel_estimated_mac_utilization"
    holds_a_time = number_or_none(row.cells.get("ddr_utilization")) is not None
    return shifted if holds_a_time and shifted in row.cells else "ddr_utilization"


def _with_target(run: Run, row: SheetRow, earlier_chip: str | None) -> Run:
    work, latency, utilisation = row.result("gops", "gops"), _latency(row), row.result("mac", "mac_utilization")
    precision = str(run.params["precision"]) if "precision" in run.params else None
    target = Target(earlier_chip)
    if work and latency and utilisation and utilisation.unit == "%":
        target = infer_target(work, latency, utilisation, precision if row.cells.get("prec") else None, earlier_chip)
    if target.chip and not run.hardware:
        run = replace(run, hardware=target.chip, origins={"hardware": Origin.INFERRED})
    if target.precision and not precision:
        params = {**run.params, "precision": target.precision}
        run = replace(run, params=params, origins={**run.origins, "precision": Origin.INFERRED})
    return run


FORMAT = Format(
    name="tpu-perf-stats",
    summary="Sophgo tpu-perf stats.csv: time for a batch, and MAC and DDR utilisation",
    recognise=lambda document: (
        "mac_utilization" in document.opening.lower() and find_header(document, _is_header) is not None
    ),
    parse=_parse,
)
