"""Times calls on a CUDA device by the device's own clock, with a warm or a cold L2 cache."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import torch

FLUSH_BYTES = 256 * 2**20
"""What Triton's do_bench writes to empty the L2 cache."""
_LAP_SECONDS, _MOST_CALLS = 0.05, 100


def cache_flusher(device: torch.device) -> Callable[[], object]:
    """A call that queues a write large enough to push all else out of the L2 cache. It holds FLUSH_BYTES."""
    return torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device=device).zero_


class EventTimer:
    """Times each call between two CUDA events, on the current device and stream.

    It queues many calls before it waits. After a wait the device is idle, and would count the time that the host
    takes to send it the first kernel.
    """

    def __init__(self, call: Callable[[], object], flush: Callable[[], object] | None = None) -> None:
        self._call, self._flush, self._calls = call, flush, 1
        self._events = [(_event(), _event()) for _ in range(_MOST_CALLS)]

    def lap(self) -> list[float]:
        """Make as many calls as fit a twentieth of a second, and give the seconds that each took on the device."""
        events, began = self._events[: self._calls], perf_counter()
        for start, end in events:
            if self._flush:
                self._flush()
            start.record()
            self._call()
            end.record()
        torch.cuda.synchronize()
        self._calls = min(_MOST_CALLS, max(1, int(len(events) * _LAP_SECONDS / (perf_counter() - began))))
        return [start.elapsed_time(end) / 1000 for start, end in events]


def _event() -> Any:
    event: Any = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]
    event.record()  # torch creates an event when it is first recorded, which must not be while a call is timed.
    return event
