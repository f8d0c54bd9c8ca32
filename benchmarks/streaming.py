"""Measures that ingest and export stream, and that time grows in step with a log's size and the number of files.

python benchmarks/streaming.py [--gigabytes 2] [--before OTHER_PERFDB] [--only small|dllogger|jsonl]
"""

import argparse
import os
import random
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path

import synthetic
from measuring import PERFDB, once


def dllogger_lines() -> Iterator[bytes]:
    """One training run, with three readings a step."""
    rng = random.Random(0)
    for step in count():
        clock = f'"timestamp": "{synthetic.EPOCH + step / 10:.6f}", "elapsedtime": "{step / 10:.6f}"'
        data = f'"loss": {rng.random()}, "throughput": {9000 + rng.random()}, "latency": {0.1 + rng.random() / 100}'
        yield f'DLLL {{{clock}, "type": "LOG", "step": [0, {step}], "data": {{{data}}}}}\n'.encode()


def own_lines() -> Iterator[bytes]:
    """One run a line."""
    return (line for index in count() for line in synthetic.rows_at(index, f"r{index}", 500, slower=False))


def large_log(lines: Callable[[], Iterator[bytes]], size: float, logs: Path) -> None:
    with (logs / "train.log").open("wb") as file:
        written = 0
        for line in lines():
            if (written := written + file.write(line)) >= size:
                break


def small_logs(files: int, logs: Path) -> None:
    for number in range(files):
        log = logs / f"v1.{number // 100}" / f"model{number % 100}.log"
        log.parent.mkdir(exist_ok=True)
        steps = (f"step {step} throughput: {100 + number + step / 7:.2f} samples/sec\n" for step in range(20))
        log.write_text("Loading the data set\n" + "".join(steps))


def measure(name: str, write: Callable[[Path], None], jobs: Mapping[str, Sequence[str]], before: str | None) -> None:
    """Prints what each job costs on the logs that `write` makes, and its share of the other program's time."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, costs = Path(scratch), []
        (folder / "logs").mkdir()
        write(folder / "logs")
        for program in filter(None, (PERFDB, before)):
            costs.append({job: once(folder, *words, program=program) for job, words in jobs.items()})
            for database in folder.glob("*.db*"):
                database.unlink()
    for job, cost in costs[0].items():
        other = costs[-1][job]
        beside = f"; before {other}; ratio {cost.seconds / other.seconds:.2f}" if before else ""
        print(f"{name}, {job}: {cost}{beside}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "--gigabytes", type=float, default=2, help="of the larger DLLogger log; JSON lines get a quarter"
    )
    parser.add_argument("--before", type=os.path.abspath, help="another perfdb program, to run on the same logs")
    parser.add_argument("--only", choices=("small", "dllogger", "jsonl"))
    given = parser.parse_args()
    size, ingest = given.gigabytes * 1e9, {"ingest": ("ingest", "logs")}
    exported = ingest | {"export": ("export",)}
    if given.only in (None, "small"):
        for files in (1000, 10_000):
            jobs = ingest | {"again, unchanged": ingest["ingest"]}
            measure(f"{files:,} files", partial(small_logs, files), jobs, given.before)
    if given.only in (None, "dllogger"):
        for one in (size / 10, size):
            measure(f"{one / 1e9:g} GB of DLLogger", partial(large_log, dllogger_lines, one), exported, given.before)
    if given.only in (None, "jsonl"):
        jobs = exported | {"merge": ("merge", "perf.db", "--db", "merged.db")}
        for one, some in ((size / 40, jobs), (size / 4, exported)):
            measure(f"{one / 1e9:g} GB of JSON lines", partial(large_log, own_lines, one), some, given.before)


if __name__ == "__main__":
    main()
