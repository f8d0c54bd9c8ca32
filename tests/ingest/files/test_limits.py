"""A file past a limit is refused, under a memory cap, and the others are stored."""

import gzip
import resource
import subprocess
import sys

from logs import steps, tarred


def hostile_files():
    laughs = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 12))
    nested = steps(1).encode()
    for _ in range(6):
        nested = tarred({"inner.tar": nested})
    return {
        "long-line.log": steps(1) + "x" * (65 * 2**20),
        "deep.json": '{"machine_info": {}, "benchmarks": ' + "[" * 100_000 + "]" * 100_000 + "}",
        "benchmarks.yml": f"l0: &l0 [a]\n{laughs}net:\n  cmd: python3 net.py\n  data: *l11\n",
        "bomb.log.gz": gzip.compress(b"a" * 2**24, 9) * 600,
        "nested.tar": nested,
    }


def test_each_file_past_a_limit_is_named_and_costs_no_other(db, write):
    files = hostile_files()
    for name, content in files.items():
        write(f"logs/{name}", content)
    write("logs/good.log", steps(10))
    done = subprocess.run(
        [sys.executable, "-m", "perfdb", "ingest", "logs"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (3 * 2**30, 3 * 2**30)),
        text=True,
        capture_output=True,
    )
    refused = [line for line in done.stderr.splitlines() if "limit" in line]
    assert (done.returncode, [name for name in files if not any(name in line for line in refused)]) == (1, [])
    assert [found["value"] for found in db.export()] == [10]
