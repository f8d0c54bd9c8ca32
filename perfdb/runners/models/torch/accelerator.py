"""What a torch model needs on a GPU: copies in and out, waiting for the device, and the device's own figures."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from perfdb.runners.machine.gpus import gpu_with_uuid
from perfdb.runners.machine.host import cpu_model
from perfdb.runners.models.loading.torch_model import output_tensors
from perfdb.runners.models.timing import host_lap
from perfdb.runners.models.torch.cuda_timer import FLUSH_BYTES, EventTimer, cache_flusher
from perfdb.runners.models.workload import ReadyModel


def on_accelerator(workload: ReadyModel, inputs: Sequence[Tensor], device: torch.device, *, cold: bool) -> ReadyModel:
    """Take a workload whose step only queues work on these inputs, and make it one that can be timed."""
    run, wait = workload.step, torch.get_device_module(device).synchronize
    copies = [(tensor, tensor.cpu()) for tensor in inputs]

    def end_to_end() -> None:
        for on_device, on_host in copies:
            on_device.copy_(on_host)
        for tensor in output_tensors(run()):
            tensor.cpu()
        wait()

    ready = replace(workload, step=end_to_end, is_on_cpu=False)
    if device.type == "cuda":
        ready = _on_cuda(ready, run, device, cold=cold)
    else:
        ready = replace(ready, device_lap=host_lap(_waited_for(run, wait)), hardware=f"{cpu_model()} GPU")
    # Generation waits for every token, so it has no time on the device alone.
    return ready if workload.first_token_times is None else replace(ready, device_lap=None)


def _on_cuda(workload: ReadyModel, run: Callable[[], object], device: torch.device, *, cold: bool) -> ReadyModel:
    flush, properties = cache_flusher(device) if cold else None, torch.cuda.get_device_properties(device)

    @contextmanager
    def context() -> Iterator[None]:
        torch.cuda.reset_peak_memory_stats(device)
        with workload.context():
            yield

    return replace(
        workload,
        before_step=_waited_for(flush, torch.cuda.synchronize) if flush else None,
        device_lap=EventTimer(run, flush).lap,
        context=context,
        hardware=properties.name,
        gpu=gpu_with_uuid(str(properties.uuid)),
        memory_peaks=partial(_cuda_peaks, {device.index: FLUSH_BYTES} if cold else {}),
    )


def _waited_for(call: Callable[[], object], wait: Callable[[], object]) -> Callable[[], None]:
    def both() -> None:
        call()
        wait()

    return both


def _cuda_peaks(not_the_models: dict[int, int]) -> dict[str, int]:
    indices = range(torch.cuda.device_count())
    peaks = {index: torch.cuda.max_memory_allocated(index) - not_the_models.get(index, 0) for index in indices}
    return {f"cuda:{index}": peak for index, peak in peaks.items() if peak}
