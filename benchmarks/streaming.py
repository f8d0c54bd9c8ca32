"""Measures that ingest and export stream, and that time grows in step with a log's size and the number of files.

python benchmarks/streaming.py [--gigabytes 2]
"""

import argparse
import random
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import synthetic
from measuring import once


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


def large_log(name: str, lines: Callable[[], Iterator[bytes]], size: float) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with Path(scratch, "train.log").open("wb") as file:
            written = 0
            for line in lines():
                if (written := written + file.write(line)) >= size:
                    break
        ingest = once(Path(scratch), "ingest", "train.log")
        print(f"{size / 1e9:g} GB of {name}: ingest {ingest}; export {once(Path(scratch), 'export')}", flush=True)


def many_files(files: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(files):
            log = Path(scratch, "logs", f"v1.{number // 100}", f"model{number % 100}.log")
            log.parent.mkdir(parents=True, exist_ok=True)
            steps = (f"step {step} throughput: {100 + number + step / 7:.2f} samples/sec\n" for step in range(20))
            log.write_text("Loading the data set\n" + "".join(steps))
        first, again = (once(Path(scratch), "ingest", "logs") for _ in range(2))
        print(f"{files:,} files: ingest {first}; again, unchanged, {again}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gigabytes", type=float, default=2)
    size = parser.parse_args().gigabytes * 1e9
    for files in (1000, 10_000):
        many_files(files)
    for name, lines, sizes in (
        ("DLLogger", dllogger_lines, (size / 10, size)),
        ("JSON lines", own_lines, (size / 40, size / 4)),
    ):
        for one in sizes:
            large_log(name, lines, one)


if __name__ == "__main__":
    main()
