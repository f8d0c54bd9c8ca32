"""Times whole perfdb processes, start-up included."""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

PERFDB = str(Path(sys.executable).with_name("perfdb"))


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of its largest process."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def once(folder: Path, *words: str, program: str = PERFDB) -> Cost:
    """In `folder`, on its perf.db, with a cache of its own."""
    environment = os.environ | {"PERFDB_DB": str(folder / "perf.db"), "XDG_CACHE_HOME": str(folder / "cache")}
    started = time.perf_counter()
    with subprocess.Popen([program, *words], cwd=folder, env=environment, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"perfdb {' '.join(words)} failed in {folder}")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def median(folder: Path, *words: str, program: str = PERFDB) -> Cost:
    """Of five runs, after one that is thrown away."""
    costs = [once(folder, *words, program=program) for _ in range(6)][1:]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))
