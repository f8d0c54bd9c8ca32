"""Runs a job on this machine, and follows it."""

import os
import select
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from perfdb.errors import PerfdbError
from perfdb.runners.process.job import Job
from perfdb.runners.process.wrapper import BROKEN

_SECONDS_BETWEEN_LOOKS = 0.5
"""Following a run must not disturb it."""
_SECONDS_TO_NOTICE_CANCEL = 0.1


class Cancelled(Exception):
    """The user has asked to stop. What is finished is stored."""


def run_here(job: Job, cancel: threading.Event, look: Callable[[], None]) -> bool:
    """Whether it succeeded, once its log is whole. However else this ends, no process and no half a log is left."""
    log, finished = Path(job.log), False
    file = log.with_suffix(".job")
    try:
        command = [*job.save(file), "--lifeline"]
        # In a session of its own, so that Ctrl-C comes here alone.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True
        ) as wrapper:
            try:
                complaint = _follow(wrapper, cancel, look)
            finally:
                assert wrapper.stdin
                wrapper.stdin.close()
                wrapper.wait()
        if wrapper.returncode == BROKEN or not log.exists():
            raise PerfdbError(f"{log} could not be written: {complaint.strip() or 'its process was killed'}")
        finished = True
        return wrapper.returncode == 0
    finally:
        file.unlink(missing_ok=True)
        if not finished:
            log.unlink(missing_ok=True)


def _follow(wrapper: "subprocess.Popen[bytes]", cancel: threading.Event, look: Callable[[], None]) -> str:
    """What the wrapper itself printed, once it has ended."""
    assert wrapper.stdout
    printed, looked = b"", time.monotonic()
    watched = select.poll()
    watched.register(wrapper.stdout, select.POLLIN)
    while True:
        if watched.poll(_SECONDS_TO_NOTICE_CANCEL * 1000):
            data = os.read(wrapper.stdout.fileno(), 2**16)
            if not data:
                return printed.decode(errors="replace")
            printed += data
        if cancel.is_set():
            raise Cancelled
        if time.monotonic() - looked >= _SECONDS_BETWEEN_LOOKS:
            look()
            looked = time.monotonic()
