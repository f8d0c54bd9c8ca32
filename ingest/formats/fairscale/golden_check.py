"""The scripts end by comparing their figures with constants, and raise an exception when one falls short."""

import re

from perfdb.ingest.document import Document
from perfdb.ingest.text.failures import CrashWatch

_SHORTFALLS = {
    "throughput": r"Throughput\(wps\):\S+ is below the golden|AssertionError: Speed regression detected",
    "memory": r"Peak memory usage for cuda device \d+ is \d+ which|AssertionError: Memory use regression detected",
    "loss": r"AssertionError: Loss regression detected",
}
_SHORTFALL = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in _SHORTFALLS.items()))


class Ending:
    """How a run ended. A shortfall is no crash: the work was done, and its figures are the ones most worth seeing."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.crash = CrashWatch()
        self.check: str | None = None

    def see(self, number: int, line: str, *, measured: bool) -> None:
        if self.check and self.check != "passed":
            return
        if "No regression detected" in line or "[Regression Test] VALID" in line:
            self.check = "passed"
        elif ("olden" in line or "regression" in line) and (found := _SHORTFALL.search(line)):
            self._fall_short(number, f"failed on {found.lastgroup}")
        elif measured and line.strip() == "AssertionError":
            self._fall_short(number, "failed")
        else:
            self.crash.see(number, line)

    def _fall_short(self, number: int, check: str) -> None:
        self._document.warn(f"the script's golden check {check}. The run finished, so its figures count.", number)
        self.check = check
        self.crash.clear()

    @property
    def env(self) -> dict[str, str]:
        return {"golden_check": self.check} if self.check else {}
