"""The timing loop, and the progress lines that it prints between calls."""

import gc
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter_ns

from perfdb.ingest.formats.own.run_marks import PROGRESS

_LEAST_WARMUP = 3
"""TorchScript profiles its first call and optimises during its second."""
_LEAST_SAMPLES = 10
_MOST_WARMUP, _MOST_SAMPLES = 2_000, 20_000
"""Every sample is stored, so a model of a few microseconds stops early."""
_PROGRESS_NS = 1_000_000_000


@dataclass(frozen=True, slots=True)
class Timings:
    """The seconds that each call took."""

    warmup: list[float]
    samples: list[float]

    @property
    def median(self) -> float:
        """The median call after the warm-up."""
        return statistics.median(self.samples)


def time_calls(call: Callable[[], object], warmup_seconds: float, measure_seconds: float) -> Timings:
    """Call repeatedly, first to warm up and then to measure, timing each call."""
    # As in timeit: a collection's cost depends on what was imported, not on the model.
    collecting = gc.isenabled()
    gc.disable()
    try:
        warmup = warm_up(call, warmup_seconds)
        return Timings(warmup, _phase("measure", call, measure_seconds, _LEAST_SAMPLES, _MOST_SAMPLES))
    finally:
        if collecting:
            gc.enable()


def warm_up(call: Callable[[], object], seconds: float) -> list[float]:
    """Call repeatedly for about this long, and give the seconds that each call took."""
    return _phase("warm-up", call, seconds, _LEAST_WARMUP, _MOST_WARMUP)


def progress(phase: str, done: int = 0, total: int = 1, median: float | None = None) -> None:
    """Print a progress line for the launcher to show."""
    print(f"{PROGRESS}{phase} {done} {total}" + (f" {median:.6g}" if median else ""), flush=True)


def _phase(name: str, call: Callable[[], object], seconds: float, least: int, most: int) -> list[float]:
    progress(name)
    spans: list[int] = []
    began = end = perf_counter_ns()
    deadline, next_report = began + seconds * 1e9, began + _PROGRESS_NS
    while len(spans) < least or (end < deadline and len(spans) < most):
        start = perf_counter_ns()
        call()
        end = perf_counter_ns()
        spans.append(end - start)
        if end >= next_report:
            expected = min(most, max(least, len(spans), round(len(spans) * seconds * 1e9 / (end - began))))
            progress(name, len(spans), expected, statistics.median(spans) / 1e9)
            # Tensors that a model leaves in cycles would otherwise pile up for the whole phase.
            gc.collect(0)
            next_report = perf_counter_ns() + _PROGRESS_NS
    return [span / 1e9 for span in spans]
