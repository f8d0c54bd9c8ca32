"""Runs one child to its end, and then stops all that it started. It takes over the signals of its process."""

import marshal
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from perfdb.runners.process.machine import out_of_memory_kills

CANCELLED = "cancelled"
_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 2.0
"""Between SIGTERM and SIGKILL."""
_LAST_OUTPUT_SECONDS = 0.5
"""For a `tee` or a logger that outlives the child."""
_STARTER = Path(__file__).with_name("starter.py")
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36

Write = Callable[[bytes], object]


@dataclass(frozen=True, slots=True)
class Ending:
    exit: int | None
    """Negative for a signal; None if it never started."""
    failure: str | None
    wall_time: float | None = None
    memory_rss: int | None = None
    """Of the largest process, in bytes; None if it is too small to tell from what it inherited."""
    stopped: bool = False
    """From outside, as by Ctrl-C or a scheduler."""


class Supervisor:
    """`lifeline` is a pipe whose end of file means: stop. It closes by itself when its holder dies."""

    def __init__(self, lifeline: int | None) -> None:
        self._lifeline = [] if lifeline is None else [lifeline]
        self._signals, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in (*_STOPPING, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)
        self._prctl = _prctl()
        # Launchers such as torchrun put their workers in other process groups. As orphans they now come here.
        self._prctl(_PR_SET_CHILD_SUBREAPER, 1)

    def run(
        self,
        argv: Sequence[str],
        folder: str,
        environment: Mapping[str, str],
        timeout: float | None,
        write: Write,
        write_errors: Write | None = None,
    ) -> Ending:
        """Without `write_errors` both streams come to `write`, in their real order."""
        kills, (reports, report) = out_of_memory_kills(), os.pipe()
        # The output is a pipe, since a child that opens /dev/stdout would empty a file.
        starter = subprocess.Popen(
            [sys.executable, "-I", "-S", str(_STARTER), str(report)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if write_errors else subprocess.STDOUT,
            pass_fds=[report],
            start_new_session=True,
            preexec_fn=lambda: self._prctl(_PR_SET_PDEATHSIG, signal.SIGHUP),
        )
        os.close(report)
        assert starter.stdin and starter.stdout
        outputs = {starter.stdout.fileno(): write}
        outputs |= {starter.stderr.fileno(): write_errors} if starter.stderr and write_errors else {}
        try:
            with starter.stdin as orders:
                orders.write(marshal.dumps((list(argv), folder, dict(environment))))
            cause = self._wait(starter, time.perf_counter() + timeout if timeout else None, outputs)
            for output, writer in outputs.items():
                _drain(output, writer)
        finally:
            _signal_group(starter.pid, signal.SIGKILL)
            _kill_orphans()
        reported = os.read(reports, 2**16)
        code, wall_time, rss = marshal.loads(reported) if reported else (starter.returncode, None, None)
        if isinstance(code, str):
            return Ending(None, f"could not start: {code}")
        failure = f"timed out after {timeout:g} s" if cause == "timeout" else cause or _reason(code, kills)
        return Ending(code, failure, wall_time, rss, stopped=cause not in ("", "timeout"))

    def _wait(self, child: "subprocess.Popen[bytes]", deadline: float | None, outputs: Mapping[int, Write]) -> str:
        """Why it was stopped, if it was."""
        cause, watched = "", [*outputs, self._signals, *self._lifeline]
        while True:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if pid == child.pid:
                child.returncode = os.waitstatus_to_exitcode(status)
                return cause
            if pid:
                continue
            left = None if deadline is None else max(0.0, deadline - time.perf_counter())
            why = "timeout" if left == 0 else ""
            for ready in select.select(watched, [], [], left and min(left, 3600))[0]:
                data = os.read(ready, 2**16)
                if not data:
                    watched.remove(ready)
                if ready in outputs:
                    outputs[ready](data)
                elif ready != self._signals:
                    why = CANCELLED
                elif stops := [number for number in _STOPPING if number in data]:
                    why = f"stopped by {stops[0].name}"
            if why and (not cause or left == 0):
                _signal_group(child.pid, signal.SIGKILL if cause else signal.SIGTERM)
                cause, deadline = cause or why, time.perf_counter() + _GRACE_SECONDS


def _reason(code: int, earlier_kills: int) -> str | None:
    if code == 0:
        return None
    # A shell passes on its child's signal as 128 and the number.
    if code in (-signal.SIGKILL, 128 + signal.SIGKILL) and out_of_memory_kills() > earlier_kills:
        return "out of memory"
    if code > 0:
        return f"crashed: exit code {code}"
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"crashed: killed by {name}" + ", perhaps for lack of memory" * (code == -signal.SIGKILL)


def _drain(output: int, write: Write) -> None:
    deadline = time.monotonic() + _LAST_OUTPUT_SECONDS
    while select.select([output], [], [], max(0.0, deadline - time.monotonic()))[0]:
        data = os.read(output, 2**20)
        write(data)
        if not data or time.monotonic() > deadline:
            return


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def _kill_orphans() -> None:
    """Each one that dies leaves its own children to this process."""
    deadline = time.monotonic() + _GRACE_SECONDS
    with suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for pid in _children():
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.005)


def _children() -> list[int]:
    found = []
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(file.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(file.parent.name))
    return found


def _prctl() -> Callable[[int, int], object]:
    """Linux's; elsewhere it does nothing."""
    if sys.platform != "linux":
        return lambda option, value: None
    import ctypes

    call = ctypes.CDLL(None).prctl
    return lambda option, value: call(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))
