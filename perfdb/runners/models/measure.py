"""One request, measured: load, score, time, and lay out as rows."""

from __future__ import annotations

import math
import os
import platform
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfdb.runners.machine.meter import Meter
from perfdb.runners.models.failures import explained
from perfdb.runners.models.isolation import forget_peak_memory
from perfdb.runners.models.request import ModelRequest, check, identity, settled
from perfdb.runners.models.timing import FEWEST_CALLS, Timings, host_lap, progress, time_laps, warm_up
from perfdb.terms import metrics
from perfdb.terms.times import iso_time

if TYPE_CHECKING:  # It imports numpy, whose threads must not start before the export is forked.
    from perfdb.runners.models.workload import ReadyModel

Row = dict[str, Any]
Apart = Callable[[Callable[[], Any]], Any]
"""Runs the work that should leave no mark on this process."""

_PERCENTILES = (90, 95, 99)
_FEWEST_GENERATIONS = 1, 3
"""To warm up, and to measure. Each is many calls of the model."""
_MOST_PROFILED_TOKENS = 8
"""Each token adds thousands of events to a trace."""


def measure(request: ModelRequest, apart: Apart = lambda work: work()) -> list[Row]:
    """Load, score and time the model, and return a row for each result."""
    started = time.time()
    request, workload = load(request, apart)
    env = {
        "python": platform.python_version(),
        "model": _as_typed(request.model),
        "inputs": ", ".join(f"{name} {array.dtype}{list(array.shape)}" for name, array in workload.inputs.items()),
        **workload.env,
    }
    # The time on the device alone is measured after the rest, when the card is hotter, so it is watched too.
    meter, later = (Meter([workload.gpu] if workload.gpu else [], in_process=True) for _ in range(2))
    with explained(f"{request.model} fails on its inputs ({env['inputs']})"):
        scores = list(_scores(request, workload))
        forget_peak_memory()
        speeds = list(_speeds(request, workload, meter, later))
    setup = [_result(metric, seconds, "s") for metric, seconds in workload.setup_times.items()]
    run: Row = identity(request)._asdict() | {"hardware": workload.hardware, "time": iso_time(started), "env": env}
    use = meter.gpu_use()
    env |= use.env
    if throttled := use.throttled or later.gpu_use().throttled:
        run["excluded"] = throttled
    if workload.uses_tf32():
        run["params"] |= {"tf32": True}
    return [{**run, **result} for result in (*speeds, *setup, *scores)]


def profile(request: ModelRequest, folder: str, apart: Apart) -> None:
    """Load the model, warm it up, and write a profile of some steps into the folder."""
    request = settled(request)
    if request.output_len:
        request = replace(request, output_len=min(request.output_len, _MOST_PROFILED_TOKENS))
    request, workload = load(request, apart)
    with explained(f"{request.model} cannot be profiled"), workload.context():
        warm_up(host_lap(workload.step), request.warmup_seconds)
        workload.trace(workload, folder)


def load(request: ModelRequest, apart: Apart = lambda work: work()) -> tuple[ModelRequest, ReadyModel]:
    """Fill in the request's defaults, and get its model ready to run."""
    check(request, Path())
    # onnxruntime sends its first event while it is imported, before its API can be told not to.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    progress("load")
    if request.backend == "torch":
        from perfdb.runners.models.torch.backend import torch_workload

        request = settled(request)
        return request, torch_workload(request)
    prepared = apart(lambda: _prepare(request))
    from perfdb.runners.models.onnx.backend import onnx_workload

    return prepared.request, onnx_workload(prepared)


def _as_typed(model: str) -> str:
    """Undo the move into a temporary tree, whose path would differ between repeats."""
    tree = os.environ.get("PERFDB_TREE")
    return model.replace(tree, os.environ["PERFDB_CHECKOUT"]) if tree else model


def _prepare(request: ModelRequest) -> object:
    from perfdb.runners.models.onnx.cache import prepare

    return prepare(settled(request))


def _scores(request: ModelRequest, workload: ReadyModel) -> Iterator[Row]:
    from perfdb.runners.models.labelled import accuracy, read_labelled

    progress("score")
    if workload.reference:
        agreement, error, count = workload.reference.compare(workload.predict, list(workload.inputs.values()))
        yield _result("agreement", agreement, "%", label=f"agreement with fp32 torch, of {count}")
        # Finer than this lies the order of fp32 additions, which would pass for a regression from 0.
        label = "distance from fp32 torch outputs"
        yield _result("output_error", round(error, 2), "%", label=label, better="lower", resolution=0.01)
    if request.labels:
        labelled = read_labelled(request.labels, workload.inputs)
        share, count = accuracy(workload.predict, list(workload.inputs.values()), labelled)
        yield _result("accuracy", share, "%", label=f"accuracy on {Path(request.labels).name}, of {count}")


def _speeds(request: ModelRequest, workload: ReadyModel, meter: Meter, later: Meter) -> Iterator[Row]:
    seconds = request.warmup_seconds, request.measure_seconds
    fewest = _FEWEST_GENERATIONS if request.output_len else FEWEST_CALLS
    with workload.context():
        timings = time_laps(host_lap(workload.step, workload.before_step), *seconds, fewest, meter)
        on_device = time_laps(workload.device_lap, *seconds, meter=later) if workload.device_lap else None
        peaks = workload.memory_peaks()
    yield from _with_percentiles("latency", timings)
    count, unit = (request.output_len, "tokens/s") if request.output_len else (1, "samples/s")
    yield _result("throughput", (request.batch_size or 1) * count / timings.median, unit, derived=True)
    if workload.first_token_times:
        yield from _token_times(timings, workload.first_token_times, count)
    if on_device:
        yield _latency(metrics.qualified("latency", "on_device"), on_device)
    for device, peak in peaks.items():
        yield _result(metrics.qualified("memory_peak", device), peak, "B")
    watts = meter.cpu_watts if workload.is_on_cpu else meter.gpu_use().watts
    # With a cold cache, much of the power would be that of emptying it.
    if watts and not workload.before_step:
        # Power has no direction here: code that keeps its device busier draws more.
        yield _result("power", watts, "W", better=None)
        yield _result("energy", watts * timings.median, "J", derived=True)


def _token_times(whole: Timings, firsts: list[float], output_len: int) -> Iterator[Row]:
    """As the load generators have them: a request's time for each token is the mean over all but its first."""
    warmup = len(whole.warmup)
    yield from _with_percentiles("ttft", Timings(firsts[:warmup], firsts[warmup:]))
    if output_len > 1:
        pairs = zip(whole.warmup + whole.samples, firsts, strict=True)
        further = [(total - first) / (output_len - 1) for total, first in pairs]
        yield from _with_percentiles("tpot", Timings(further[:warmup], further[warmup:]))


def _with_percentiles(metric: str, timings: Timings) -> Iterator[Row]:
    yield _latency(metric, timings)
    ordered = sorted(timings.samples)
    # A percentile with no sample above it would only be the maximum under another name.
    for rank in (rank for rank in _PERCENTILES if len(ordered) * (100 - rank) >= 100):
        yield _result(metrics.percentile(metric, rank), ordered[math.ceil(len(ordered) * rank / 100) - 1], "s")


def _latency(metric: str, timings: Timings) -> Row:
    return _result(metric, timings.median, "s", warmup=len(timings.warmup), samples=timings.warmup + timings.samples)


def _result(metric: str, value: float, unit: str, **more: object) -> Row:
    return {"metric": metric, "value": value if math.isfinite(value) else "NaN", "unit": unit, **more}
