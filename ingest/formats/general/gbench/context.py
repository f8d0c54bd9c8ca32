"""What a Google Benchmark report says of its machine, and the lines that say it above a table or a CSV."""

import re
from dataclasses import dataclass, field

from perfdb.terms.times import time_or_none

_CACHE = re.compile(r"L\d (?:Data|Unified) (\d+) ?(KiB|K)")
_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d[T -]\d\d:\d\d:\d\d\S*|\d\d/\d\d/\d\d \d\d:\d\d:\d\d")


@dataclass(slots=True)
class GbenchContext:
    """When and where a report was made."""

    time: float | None = None
    threads: int = 0
    last_cache_bytes: float = 0
    env: dict[str, str] = field(default_factory=dict)

    @property
    def hardware(self) -> str | None:
        """The GPU that the program added to the context, as cuVS does; else the CPU by its threads and cache.

        No CPU's model is stated, and its clock rate drifts. Threads and cache hold still, and tell most machines apart.
        """
        if gpu := self.env.get("gpu_name"):
            return gpu
        cache = f" {self.last_cache_bytes / 2**20:.0f}MiB cache" if self.last_cache_bytes >= 2**20 else ""
        return f"{self.threads}-thread CPU{cache}" if self.threads else None

    def read(self, line: str) -> None:
        """Takes in one of the lines above a table."""
        if _DATE.fullmatch(line):
            self.time = time_or_none(line, day_first=False)
        elif threads := re.match(r"(?:Run on (?:\S+ )?\(|Benchmarking on )(\d{1,5}) X ", line):
            self.threads = int(threads[1])
        elif cache := _CACHE.match(line):
            size = float(cache[1]) * (1024 if cache[2] == "KiB" else 1000)
            self.last_cache_bytes = max(size, self.last_cache_bytes)
        elif line.startswith("gpu_name: "):
            self.env["gpu_name"] = line.removeprefix("gpu_name: ")
        elif line.startswith("Running "):
            self.env["executable"] = line.removeprefix("Running ")
        elif line.startswith("***WARNING***") and "DEBUG" in line:
            self.env["library_build_type"] = "debug"


def opens_report(line: str) -> bool:
    """Whether the line is one that a report starts with."""
    return bool(line.startswith("Run on ") or _DATE.fullmatch(line) or re.fullmatch(r"Running \S*[/\\]\S+", line))
