"""Keeps preparation out of the measuring process's peak memory."""

import ctypes
import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from perfdb.errors import PerfdbError
from perfdb.runners.models.failures import ModelError, explained

T = TypeVar("T")


def in_own_process(work: Callable[[], T]) -> T:
    """Do the work in a forked child and return its result. Call this before any library has started threads."""
    reading, writing = os.pipe()
    sys.stdout.flush()
    # The kernel adds a child's peak memory to its parent's, unless the parent ignores SIGCHLD.
    earlier = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            _answer(work, writing)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            failure, value = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        failure = "The process that prepares the model died, perhaps for lack of memory."
    with suppress(ChildProcessError):
        os.waitpid(child, 0)
    signal.signal(signal.SIGCHLD, earlier)
    if failure:
        raise ModelError(failure)
    return value  # type: ignore[no-any-return]


def _answer(work: Callable[[], object], descriptor: int) -> None:
    answer: tuple[str | None, object]
    try:
        with explained("The model cannot be prepared"):
            answer = None, work()
    except PerfdbError as error:
        answer = str(error), None
    sys.stdout.flush()
    with os.fdopen(descriptor, "wb") as pipe:
        pickle.dump(answer, pipe)


def forget_peak_memory() -> None:
    """On Linux, restarts the peak from here, so that the fp32 reference and the labelled file are no part of it."""
    gc.collect()
    with suppress(AttributeError, OSError):
        ctypes.CDLL(None).malloc_trim(0)
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
