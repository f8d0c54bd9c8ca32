"""Times the real dashboard on a terminal of its own, from each key to the text that answers it.

    python benchmarks/dashboard_speed.py [--db big.db] [--program OTHER/bin/perfdb]

Without --db it builds a million results in 5,000 series. It opens the dashboard twice: the first search for change
points is slow, and is kept; Browse is opened while it runs. In the second session each key waits until the dashboard
is idle, by when it has filled Browse, Diff, Hardware and Files ahead.

It exits with 1 if the second session misses a target. On a busy machine trust the processor time, which is that of the
whole process and so includes work done in the background.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil
from measuring import PERFDB

from perfdb.safety.text import ESCAPES

FIRST_PAINT, KEY, VIEW, MEGABYTES = 1.5, 0.05, 0.3, 300
_PATIENCE, _QUIET = 600, 0.7
_TOUR = (
    ("Browse", "2", "latest"),
    ("History", "\r", "◆ .* of "),
    ("Run", "\r", r"line \S+ of"),
    ("Diff", "3", r"verdict|Nothing changed"),
    ("Hardware", "4", r"\d×|No series"),
    ("Scaling", "s", "Scaling.*(• |No throughput)"),
    ("Coverage", "5", "measured|No plans"),
    ("Files", "6", "status"),
)

Timing = tuple[float, float]
"""Seconds on the clock, and of the processor."""


class Session:
    def __init__(self, program: str, database: str, home: str) -> None:
        self._terminal, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
        variables = os.environ | {"TERM": "xterm-256color", "XDG_CACHE_HOME": home, "XDG_CONFIG_HOME": home}
        command = [program, "tui", "--db", database]
        self._started, self._seen = (time.perf_counter(), 0.0), b""
        self._child = subprocess.Popen(command, stdin=inner, stdout=inner, stderr=inner, env=variables)
        os.close(inner)

    def press(self, keys: str, answer: str) -> Timing:
        while select.select([self._terminal], [], [], _QUIET)[0] or self._is_busy():
            self._read(0)
        return self.press_at_once(keys, answer)

    def press_at_once(self, keys: str, answer: str) -> Timing:
        self._started, self._seen = self._now(), b""
        os.write(self._terminal, keys.encode())
        return self.wait_for(answer)

    def wait_for(self, answer: str) -> Timing:
        while not re.search(answer, ESCAPES.sub("", self._seen.decode(errors="replace")), re.DOTALL):
            if not self._read(_PATIENCE):
                raise SystemExit(f"The dashboard never showed {answer}.")
        clock, processor = self._now()
        return clock - self._started[0], processor - self._started[1]

    def quit(self) -> float:
        """Gives its peak memory in megabytes."""
        os.write(self._terminal, b"q")
        while not (ended := os.wait4(self._child.pid, os.WNOHANG))[0]:
            self._read(0.05)
        os.close(self._terminal)
        return ended[2].ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    def _now(self) -> Timing:
        return time.perf_counter(), sum(psutil.Process(self._child.pid).cpu_times()[:2])

    def _is_busy(self) -> bool:
        return psutil.Process(self._child.pid).cpu_percent(0.6) > 8

    def _read(self, patience: float) -> bool:
        if not select.select([self._terminal], [], [], patience)[0]:
            return False
        try:
            self._seen += os.read(self._terminal, 2**16)
        except OSError:
            return False
        return True


def report(name: str, timing: Timing, target: float | None) -> bool:
    missed = target is not None and timing[0] > target
    print(f"{name:<34}{timing[0] * 1000:>8,.0f} ms{timing[1] * 1000:>8,.0f} ms{'  missed' * missed}", flush=True)
    return missed


def keys(session: Session, key: str) -> Timing:
    """The medians of ten presses."""
    clocks, processors = zip(*(session.press(key, r"\S") for _ in range(10)), strict=True)
    return statistics.median(clocks), statistics.median(processors)


def measure(program: str, database: str, home: str) -> bool:
    filled = "verdict|No changes|too new|latest"
    print(f"{'':<34}{'clock':>11}{'processor':>11}")
    cold = Session(program, database, home)
    steps = [cold.wait_for("Loading|Looking for|verdict"), cold.press_at_once("2", "latest")]
    steps.append(cold.press_at_once("1", filled.removesuffix("|latest")))
    report("Browse during the first search", steps[1], None)
    report("first search, with that visit", (sum(step[0] for step in steps), sum(step[1] for step in steps)), None)
    cold_memory, session = cold.quit(), Session(program, database, home)
    painted = session.wait_for("1 Changes")
    missed = [report("first paint", painted, FIRST_PAINT)]
    missed.append(report("first view filled, from launch", session.wait_for(filled), FIRST_PAINT + VIEW))
    for name, key, answer in _TOUR:
        missed.append(report(f"{name} filled", session.press(key, answer), VIEW))
        if move := {"Browse": "j", "History": "h", "Hardware": "j"}.get(name):
            missed.append(report(f"  a key in {name}", keys(session, move), KEY))
    memory = session.quit()
    print(f"peak memory {memory:,.0f} MB; {cold_memory:,.0f} MB in the first search")
    return any(missed) or max(memory, cold_memory) > MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--db", help="an existing database")
    parser.add_argument("--program", default=PERFDB, help="another perfdb to time instead")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        database = given.db or f"{scratch}/big.db"
        if not given.db:
            builder = [sys.executable, str(Path(__file__).with_name("synthetic.py")), database]
            subprocess.run([*builder, "--commits", "200", "--series", "5000"], check=True)
        sys.exit(measure(given.program, database, scratch))


if __name__ == "__main__":
    main()
