"""Time `changes` on a made-up database: cold, warm, and after one new commit.

    python benchmarks/changes_speed.py SCRATCH [--series 5000] [--commits 200]

One benchmark in fifty becomes 5% slower three fifths of the way along. The noise is 1%.
"""

import argparse
import multiprocessing
import os
import random
import subprocess
import sys
import time
from pathlib import Path

from perfdb.records import Commit, Result, Run, Source
from perfdb.store.store import Store
from perfdb.stored import StoredRun

METRICS = ("latency", "latency_p99", "ttft", "tpot", "memory_rss")
ASK_TWICE = """
import sys, time, perfdb
with perfdb.open(sys.argv[1]) as db:
    db.changes()
    start = time.process_time()
    db.changes()
    print(f"again in one process: {time.process_time() - start:.3f} s CPU")
"""


def add_commits(database: Path, numbers: range, series: int, step: int) -> None:
    """Straight into the store, since ingest is not what is measured."""
    store = Store(str(database))
    with store.writing() as writer:
        name = f"builds-from-{numbers.start}"
        source = writer.put_source(Source(name, name, name, 0, b""), None)
        for number in numbers:
            rng, commit, runs = random.Random(number), Commit(f"build-{number}"), []
            for model in range(series // len(METRICS)):
                level = 1.05 if number >= step and model % 50 == 0 else 1
                results = [Result(metric, rng.gauss(1, 0.01) * level, "s", "lower") for metric in METRICS]
                id = f"{rng.getrandbits(64):016x}"
                runs.append(Run(results, f"model-{model}", hardware="box", commit=commit, time=3600.0 * number, id=id))
            writer.add_runs([StoredRun(run, source, False) for run in runs])
    store.close()


def add_in_a_child(*arguments: object) -> None:
    """A measured process would inherit this one's peak memory."""
    child = multiprocessing.Process(target=add_commits, args=arguments)
    child.start()
    child.join()


def measure(what: str, database: Path) -> None:
    start = time.perf_counter()
    command = [sys.executable, "-m", "perfdb", "changes", "--db", str(database)]
    child = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    assert child.stdout
    headline = child.stdout.read().partition("\n")[0].partition(": ")[2]
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{what}: perfdb failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.perf_counter() - start
    print(f"{what}: {cpu:.2f} s CPU, {wall:.2f} s wall, {usage.ru_maxrss // 1024} MB; {headline}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scratch", type=Path, help="a new folder to work in")
    parser.add_argument("--series", type=int, default=5000)
    parser.add_argument("--commits", type=int, default=200)
    args = parser.parse_args()
    args.scratch.mkdir(parents=True)
    os.chdir(args.scratch)
    database, step = Path("perf.db").absolute(), args.commits * 3 // 5
    os.environ["XDG_CACHE_HOME"] = str(Path("cache").absolute())
    add_in_a_child(database, range(args.commits), args.series, step)
    measure("cold", database)
    measure("warm", database)
    add_in_a_child(database, range(args.commits, args.commits + 1), args.series, step)
    measure("after one commit", database)
    subprocess.run([sys.executable, "-c", ASK_TWICE, database], check=True)


if __name__ == "__main__":
    main()
