"""The scripts end by comparing their figures with constants, and raise an exception when one falls short."""

import re

from perfdb.ingest.text.failures import CrashWatch

_SHORTFALLS = {
    "throughput": r"Throughput\(wps\):\S+ is below the golden|AssertionError: Speed regression detected",
    "memory": r"Peak memory usage for cuda device \d+ is \d+ which|AssertionError: Memory use regression detected",
    "loss": r"AssertionError: Loss regression detected",
}
_SHORTFALL = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SHORTFALLS.items()))


class GoldenWatch(CrashWatch):
    """Watches for a crash or a failed golden check. The check is given as the reason, not its traceback."""

    def __init__(self) -> None:
        super().__init__()
        self._fell_short = False

    def read(self, number: int, line: str, *, measured: bool) -> None:
        """Takes a line. The oldest script's check is a bare assertion, known only by coming after the figures."""
        if self._fell_short:
            return
        found = _SHORTFALL.search(line) if "olden" in line or "regression" in line else None
        if found or (measured and line.strip() == "AssertionError"):
            self.reason = "failed its golden check" + (f" on {found.lastgroup}" if found else "")
            self.line, self._fell_short = number, True
        else:
            self.see(number, line)
