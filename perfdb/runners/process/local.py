"""Runs a job on this machine, and follows it."""

import json
import os
import select
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from perfdb.errors import PerfdbError
from perfdb.runners.process.job import Job, wrapper_command
from perfdb.runners.process.wrapper import BROKEN

_SECONDS_BETWEEN_LOOKS = 0.5
"""Following a run must not disturb it."""
_SECONDS_TO_NOTICE_CANCEL = 0.1


class Cancelled(Exception):
    """The user has asked to stop. What is finished is stored."""


def run_here(job: Job, cancel: threading.Event, look: Callable[[], None]) -> bool:
    """Run the job, calling `look` now and then, and say whether it succeeded. No process or half a log outlives it."""
    log, pipe = Path(job.log), subprocess.PIPE
    try:
        # In a session of its own, so that Ctrl-C comes here alone. Closing its input stops it.
        with subprocess.Popen(
            wrapper_command(), stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True
        ) as wrapper:
            assert wrapper.stdin
            with suppress(BrokenPipeError):
                wrapper.stdin.write(f"{json.dumps(asdict(job))}\n".encode())
                wrapper.stdin.flush()
            try:
                complaint = _follow(wrapper, cancel, look)
            finally:
                with suppress(BrokenPipeError):
                    wrapper.stdin.close()
                wrapper.wait()
        if wrapper.returncode == BROKEN or not log.exists():
            raise PerfdbError(f"{log} could not be written: {complaint.strip() or 'its process was killed'}")
    except BaseException:
        log.unlink(missing_ok=True)
        raise
    return wrapper.returncode == 0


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
