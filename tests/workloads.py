"""A repository whose benchmark prints a seeded throughput, so that no test depends on how fast the machine is."""

import os
import sys
import time

# The count of runs so far is the seed. It is kept beside the repository, where every worktree finds it.
BENCH = """\
import os, random, kernel
with open(os.environ["RUN_COUNT"], "a+") as count:
    count.write(f"{kernel.COST}\\n")
    random.seed(count.tell())
print(f"throughput: {1000 / kernel.COST * random.gauss(1, 0.01):.2f} samples/sec")
"""
PYTHON = sys.executable
COMMAND = ("--benchmark", "train", "--", PYTHON, "bench.py")


def commit_costs(git, costs):
    """A commit for each cost; their hashes."""
    hashes = []
    (git.folder / "bench.py").write_text(BENCH)
    (git.folder / ".gitignore").write_text("__pycache__\n")
    for number, cost in enumerate(costs):
        (git.folder / "kernel.py").write_text(f"COST = {cost}  # {number}\n")
        git("add", ".")
        hashes.append(git.commit(f"Step {number}"))
    return hashes


def costs_run():
    """The cost that each run so far saw, in order."""
    try:
        with open(os.environ["RUN_COUNT"]) as count:  # noqa: PTH123
            return [float(line) for line in count]
    except FileNotFoundError:
        return []


def row_of(rows, metric="throughput"):
    (row,) = [row for row in rows if row["metric"] == metric]
    return row


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True
