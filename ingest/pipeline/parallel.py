"""Reads files on all cores."""

import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence

from perfdb.errors import PerfdbError
from perfdb.ingest.pipeline.read_file import Passed, Reading, Task, read_file
from perfdb.ingest.pipeline.registry import known_formats

_WORTH_PROCESSES = 2**22
_A_FILE = 2**14
"""Reading any file, however small, takes about as long as reading this many more bytes."""
_A_SHARE = 2**19
"""Small files go to a worker many at a time, since sending one takes as long as reading it."""
_WORTH_A_PIPE = 2**20
_TOO_MUCH_TO_SEND = 2**29
"""A worker hands a run's samples over whole, which for such a file would take too much memory."""
_SHARES_AHEAD = 32
_BYTES_AHEAD = 2**25
_MOST_PROCESSES = 8
"""A login node has many cores, and many users."""


def read_all(tasks: Sequence[Task]) -> Iterator[Reading | Passed]:
    """Reads each file, in order. It forks workers if there is enough to read and this process has one thread."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    processes = min(cores, len(tasks), _MOST_PROCESSES)
    sizes = [task.found.size + _A_FILE for task in tasks]
    if len(tasks) == 1 and cores > 1 and threading.active_count() == 1 and sizes[0] >= _WORTH_A_PIPE:
        from perfdb.ingest.pipeline.streaming import read_piped

        yield read_piped(tasks[0]) or read_file(tasks[0])
        return
    if processes < 2 or threading.active_count() > 1 or sum(sizes) < _WORTH_PROCESSES or max(sizes) > _TOO_MUCH_TO_SEND:
        yield from map(read_file, tasks)
        return
    import multiprocessing
    from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor

    known_formats()
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(processes, context, _end_with_parent)
    ahead: deque[tuple[Future[list[Reading | Passed]], int]] = deque()
    try:
        for share, weight in _shares(tasks):
            ahead.append((pool.submit(_read_share, share), weight))
            while len(ahead) > processes and (
                len(ahead) > _SHARES_AHEAD or sum(size for _, size in ahead) > _BYTES_AHEAD
            ):
                yield from ahead.popleft()[0].result()
        while ahead:
            yield from ahead.popleft()[0].result()
    except BrokenExecutor:
        message = "A process that was reading files was killed, perhaps for lack of memory."
        raise PerfdbError(f"{message} What was stored is whole: run the command again.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _shares(tasks: Sequence[Task]) -> Iterator[tuple[list[Task], int]]:
    share, weight = [], 0
    for task in tasks:
        share.append(task)
        if (weight := weight + task.found.size + _A_FILE) >= _A_SHARE:
            yield share, weight
            share, weight = [], 0
    if share:
        yield share, weight


def _read_share(tasks: Sequence[Task]) -> list[Reading | Passed]:
    return list(map(read_file, tasks))


def _end_with_parent() -> None:
    """A worker would otherwise wait for work for ever after a `kill -9`, and print a traceback on Ctrl-C."""
    import multiprocessing
    import signal

    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=wait, daemon=True).start()
