"""No GPU is at hand. These run on a simulated stream, so they check the order of the work and not CUDA itself."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from pytest import approx

from perfdb.errors import UsageError
from perfdb.runners.models.torch import accelerator, backend, cuda_timer

MODEL_MS, FLUSH_MS, MODEL_BYTES = 2, 50, 4096


class Stream:
    """Work takes the device's time only, and an event's time cannot be read until the host has waited for it."""

    def __init__(self):
        self.queued = self.finished = self.waits = 0
        self.allocated, self.order = MODEL_BYTES, []

    def queue(self, name, milliseconds):
        self.queued += milliseconds
        self.order.append(name)

    def synchronize(self):
        self.finished, self.waits = self.queued, self.waits + 1

    def event(self, *, enable_timing):
        def elapsed_time(end):
            assert enable_timing and end.at <= self.finished
            return end.at - event.at

        event = SimpleNamespace(record=lambda: setattr(event, "at", self.queued), elapsed_time=elapsed_time)
        return event

    def flusher(self, _):
        self.allocated += cuda_timer.FLUSH_BYTES
        return lambda: self.queue("flush", FLUSH_MS)


@pytest.fixture
def stream(monkeypatch):
    stream = Stream()
    calls = {
        "Event": stream.event,
        "synchronize": stream.synchronize,
        "device_count": lambda: 1,
        "get_device_properties": lambda _: SimpleNamespace(name="NVIDIA L4", uuid="0a"),
        "reset_peak_memory_stats": lambda _: None,
        "max_memory_allocated": lambda _: stream.allocated,
    }
    for name, call in calls.items():
        monkeypatch.setattr(torch.cuda, name, call)
    monkeypatch.setattr(accelerator, "cache_flusher", stream.flusher)
    return stream


def test_calls_are_queued_with_no_wait_between_them(stream):
    timer = cuda_timer.EventTimer(lambda: stream.queue("model", MODEL_MS))
    seconds = [one for _ in range(5) for one in timer.lap()]
    assert (set(seconds), stream.waits, len(seconds) > 100) == ({0.002}, 5, True)


@pytest.mark.parametrize("l2_cache", ["warm", "cold"])
def test_emptying_the_cache_counts_in_neither_time_nor_memory(measured, classifier, stream, monkeypatch, l2_cache):
    def on_cuda(request):
        workload = on_cpu(replace(request, device="cpu"))
        workload = replace(workload, step=lambda: stream.queue("model", MODEL_MS))
        return accelerator.on_accelerator(workload, [], torch.device("cuda:0"), cold=request.l2_cache == "cold")

    on_cpu = backend.torch_workload
    monkeypatch.setattr(backend, "torch_workload", on_cuda)
    monkeypatch.setattr("perfdb.runners.models.timing.perf_counter_ns", lambda: stream.finished * 10**6)
    rows = measured("torch", classifier, device="cuda", l2_cache=l2_cache)
    values = [rows[metric]["value"] for metric in ("latency", "latency[on_device]", "memory_peak[cuda:0]")]
    assert values == approx([0.002, 0.002, MODEL_BYTES])
    each = ["flush", "model"] if l2_cache == "cold" else ["model"]
    assert stream.order == each * stream.order.count("model")
    assert rows["latency"]["params"].get("l2_cache", "warm") == l2_cache


@pytest.mark.parametrize(("runner", "device"), [("torch", "cpu"), ("onnx", "cuda")])
def test_a_cold_cache_is_refused_where_it_would_only_be_a_label(db, runner, device):
    with pytest.raises(UsageError, match="--l2-cache cold is for"):
        db.model_launches(runner, "bert-tiny", device=device, l2_cache="cold")
