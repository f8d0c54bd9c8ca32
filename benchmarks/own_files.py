"""Times the general reader: on a large CSV, and on a tree that holds no results.

    python benchmarks/own_files.py [--rows N] [--tree FOLDER --before OTHER_PERFDB]

The CSV is set beside the same results as perfdb's own JSON lines. The tree is passed over by this perfdb and by
another, such as an earlier release. The sides take turns, and the least time of each is given.
"""

import argparse
import json
import os
import random
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import PERFDB

MODELS, GPUS, BATCH_SIZES = [f"model{number}" for number in range(25)], ["A100", "H100", "L4", "T4"], [1, 8, 32, 64]


def write_both(folder: Path, rows: int) -> None:
    rng = random.Random(0)
    with (folder / "mine.csv").open("w") as table, (folder / "own.jsonl").open("w") as lines:
        table.write("model,gpu,batch_size,latency_ms,throughput (img/s)\n")
        for _ in range(rows):
            model, gpu, size = rng.choice(MODELS), rng.choice(GPUS), rng.choice(BATCH_SIZES)
            latency = round(rng.uniform(1, 50), 3)
            throughput = round(1000 * size / latency, 1)
            table.write(f"{model},{gpu},{size},{latency},{throughput}\n")
            run = {"benchmark": model, "hardware": gpu, "params": {"batch_size": size}}
            for metric, value, unit in (("latency", latency, "ms"), ("throughput", throughput, "img/s")):
                lines.write(json.dumps(run | {"metric": metric, "value": value, "unit": unit}) + "\n")


def ingest(program: str, path: Path) -> tuple[float, float, str]:
    """(seconds, CPU seconds, the summary's first line), into an empty database."""
    with tempfile.TemporaryDirectory() as scratch:
        environment = os.environ | {"PERFDB_DB": f"{scratch}/perf.db"}
        before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        done = subprocess.run([program, "ingest", path], cwd=scratch, env=environment, capture_output=True, text=True)
        seconds, after = time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return seconds, after - before, (done.stdout or done.stderr).partition("\n")[0]


def compare(sides: dict[str, tuple[str, Path]], turns: int) -> None:
    timings = [[ingest(*side) for side in sides.values()] for _ in range(turns)]
    least = []
    for name, own in zip(sides, zip(*timings, strict=True), strict=True):
        least.append((min(one[0] for one in own), min(one[1] for one in own)))
        print(f"{name:12} {least[-1][0]:6.2f} s {least[-1][1]:6.2f} s of CPU   {own[0][2]}")
    print(f"{'ratio':12} {least[0][0] / least[1][0]:6.2f}   {least[0][1] / least[1][1]:6.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--turns", type=int, default=3)
    parser.add_argument("--tree", type=Path, help="a folder with no results, such as a package's source")
    parser.add_argument("--before", help="the perfdb to set this one beside on that folder")
    options = parser.parse_args()
    if options.rows:
        with tempfile.TemporaryDirectory() as scratch:
            write_both(Path(scratch), options.rows)
            files = {"CSV": Path(scratch, "mine.csv"), "JSON lines": Path(scratch, "own.jsonl")}
            compare({name: (PERFDB, file) for name, file in files.items()}, options.turns)
    if options.tree and options.before:
        tree = options.tree.resolve()
        compare({"this perfdb": (PERFDB, tree), "the other": (options.before, tree)}, options.turns)


if __name__ == "__main__":
    main()
