"""Measures `sync` against a bare repository on this disk: many clones at once, and a long history.

python benchmarks/sync.py SCRATCH [COMMITS]
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from measuring import PERFDB, once
from synthetic import rows_at

import perfdb

CLONES, SERIES = 16, 100


def clone(origin: Path, name: str) -> Path:
    folder = origin.with_name(f"{origin.stem}-{name}")
    subprocess.run(["git", "init", "--quiet", "--bare", origin], check=True)
    subprocess.run(["git", "clone", "--quiet", origin.as_uri(), folder], check=True, stderr=subprocess.DEVNULL)
    return folder


def measure(folder: Path, index: int) -> None:
    """Stores one commit's results."""
    log = folder / f"r{index}.jsonl"
    log.write_bytes(b"".join(rows_at(index, f"r{index}", SERIES, slower=False)))
    with perfdb.open("perf.db", folder=folder) as db:
        db.ingest(log)


def runs_in(folder: Path) -> int:
    with perfdb.open("perf.db", folder=folder) as db:
        return sum(1 for _ in db.export())


def at_once(origin: Path) -> None:
    folders = [clone(origin, str(index)) for index in range(CLONES)]
    for index, folder in enumerate(folders):
        measure(folder, index)
    started = time.perf_counter()
    jobs = [
        subprocess.Popen([PERFDB, "sync", "--db", "perf.db"], cwd=one, stdout=subprocess.DEVNULL) for one in folders
    ]
    failed = sum(job.wait() != 0 for job in jobs)
    print(f"{CLONES} clones at once: {time.perf_counter() - started:.1f} s, {failed} failed")
    once(fresh := clone(origin, "fresh"), "sync")
    print(f"A fresh clone then has {runs_in(fresh):,} of {CLONES * SERIES:,} runs")


def long_history(origin: Path, commits: int) -> None:
    folder = clone(origin, "main")
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    for index in range(commits):
        measure(folder, index)
        with perfdb.open("perf.db", folder=folder) as db:
            db.sync()
    first, later = [], []
    for index in range(commits, commits + 7):  # In turns, since the machine's speed wanders.
        for times, place in ((first, clone(origin.with_name(f"empty{index}.git"), "main")), (later, folder)):
            measure(place, index)
            times.append(once(place, "sync").seconds)
    one, other = statistics.median(first), statistics.median(later)
    print(f"The first sync: {one:.2f} s. Onto {commits:,} earlier ones: {other:.2f} s, or {other / one:.2f} times")
    subprocess.run(["git", "gc", "--quiet"], cwd=origin, check=True)
    size = sum(file.stat().st_size for file in origin.glob("objects/pack/*.pack"))
    cost = once(fresh := clone(origin, "fresh"), "sync")
    print(
        f"A fresh clone takes in {(runs := runs_in(fresh)):,} runs in {cost}; the remote has {size / runs:.0f} B a run"
    )


if __name__ == "__main__":
    scratch = Path(sys.argv[1]).absolute()
    scratch.mkdir()
    at_once(scratch / "crowd.git")
    long_history(scratch / "history.git", int(sys.argv[2]) if sys.argv[2:] else 1000)
