"""Sets a database of 100,000 results beside one of 10 million, in the same 500 series and a real git history.

    python benchmarks/scale.py SCRATCH

The databases are made on the first call, which takes about ten minutes and 3 GB, and are kept for later calls.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import synthetic
from measuring import Cost, median, once

SERIES = 500
_COMMITS_INGESTED = 200


def measure(folder: Path, commits: int) -> dict[str, Cost]:
    if not (folder / "perf.db").exists():
        # In a process of its own, since a child's peak memory starts from its parent's.
        size = ["--commits", str(commits), "--series", str(SERIES)]
        subprocess.run([sys.executable, synthetic.__file__, folder / "perf.db", "--git", folder, *size], check=True)
    trial = folder.with_name(f"{folder.name}-trial")
    shutil.rmtree(trial, ignore_errors=True)
    shutil.copytree(folder, trial, ignore=shutil.ignore_patterns("cache"))
    os.sync()  # Or the first commit would wait for the copy to reach the disk.
    costs = {
        "list": median(trial, "list"),
        "compare": median(trial, "compare", "--commit", "HEAD~1..HEAD"),
        "history of one series": median(trial, "history", "model000", "hw=L4", "batch=2"),
        "changes, the first time": once(trial, "changes"),
        "changes, again": median(trial, "changes"),
    }
    costs["ingest of one commit"] = _ingest(trial, commits, 1)
    costs["changes, after it"] = once(trial, "changes")
    firsts = (commits + 1 + turn * _COMMITS_INGESTED for turn in range(3))
    costs["ingest of 100,000 results"] = sorted(_ingest(trial, first, _COMMITS_INGESTED) for first in firsts)[1]
    shutil.rmtree(trial)
    return costs


def _ingest(folder: Path, first: int, count: int) -> Cost:
    with (folder / "new.jsonl").open("wb") as file:
        for index in range(first, first + count):
            author = ["-c", "user.name=Benchmarks", "-c", "user.email=none@example.invalid"]
            subprocess.run(
                ["git", *author, "commit", "--quiet", "--allow-empty", "-m", "Change"], cwd=folder, check=True
            )
            commit = subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()
            file.writelines(synthetic.rows_at(index, commit, SERIES, slower=True))
    return once(folder, "ingest", "new.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--commits", type=int, default=20_000, help="of the large database")
    given = parser.parse_args()
    small, large = (measure(given.scratch.absolute() / str(commits), commits) for commits in (200, given.commits))
    for job in small:
        print(f"{job:28}{small[job]!s:>20}{large[job]!s:>20}{large[job].seconds / small[job].seconds:8.2f}×")


if __name__ == "__main__":
    main()
