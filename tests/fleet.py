"""Runs on several machines, for the tests of hosts."""

import random

from comparing import runs

HOSTS = [f"node{number:02}" for number in range(8)]
BENCHMARKS = ("alder", "birch", "cedar", "elm")


def visit(host, commit=None, speed=1, benchmarks=BENCHMARKS, times=3, **facts):
    """Runs of each benchmark on one machine. Machines differ steadily by a few tenths of a percent."""
    rows = []
    for name in benchmarks:
        level = 100 * speed * random.Random(host + name).uniform(0.996, 1.004)
        dice = random.Random(repr((host, name, commit, facts)))
        values = (level * dice.uniform(0.998, 1.002) for _ in range(times))
        own = {"benchmark": name, "metric": "throughput", "unit": "samples/s", "env": {"host": host}}
        rows += runs(commit, *values, **own | facts)
    return rows


def fleet(commit=None, speeds=None, hosts=HOSTS, **facts):
    return [row for host in hosts for row in visit(host, commit, (speeds or {}).get(host, 1), **facts)]
