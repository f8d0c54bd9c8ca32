"""Measures how often `nodes` finds a machine made 5% slower, and how often it names one in a sound fleet.

    python benchmarks/nodes_accuracy.py [--trials N] [CSV]

The CSV (node, benchmark, throughput) holds real runs on sound machines of one model. Each of its machines is slowed in
turn, through a real database; further fleets are drawn from its noise. Exits 1 if any kind of fleet has a machine
named wrongly in over 5% of trials, or if a slowed machine of the CSV is missed.
"""

import argparse
import csv
import json
import math
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import perfdb
from perfdb.stats.hosts.gaps import Visit
from perfdb.stats.hosts.outliers import standings

SLOWER = 0.95
MOST_WRONG = 0.05
Fleet = dict[int, list[Visit]]
Real = dict[str, dict[str, list[float]]]
"""Throughputs by benchmark and machine."""


@dataclass(frozen=True)
class Simulated:
    """A kind of fleet. The noises are deviations: of a machine, of a machine in one series, and of a run."""

    hosts: int = 20
    series: int = 16
    runs: int = 3
    host_noise: float = 0.005
    series_noise: float = 0.01
    run_noise: float = 0.005
    heavy_tails: bool = False
    missing: float = 0
    commits: int = 0
    """If given, each commit runs on one machine, and a third of the series have a real step."""

    def draw(self, dice: random.Random) -> Fleet:
        def noise(size: float) -> float:
            return dice.gauss(0, size) / (math.sqrt(dice.gammavariate(1.5, 2) / 3) if self.heavy_tails else 1)

        hosts = {f"node{number}": dice.gauss(0, self.host_noise) for number in range(self.hosts)}
        turns = [(place, dice.choice(list(hosts))) for place in range(self.commits)] or [(0, host) for host in hosts]
        fleet = {}
        for id in range(self.series):
            scale, step_at = dice.lognormvariate(0, 0.5), dice.randrange(3 * self.commits + 1) + 1
            levels = {host: own + noise(scale * self.series_noise) for host, own in hosts.items()}
            fleet[id] = []
            for place, host in turns:
                level = levels[host] - 0.1 * (place >= step_at)
                scores = [level + noise(scale * self.run_noise) for _ in range(self.runs)]
                if dice.random() >= self.missing:
                    fleet[id].append(Visit(host, place, bool(self.commits), scores))
        return fleet


SIMULATED = {
    "20 machines, 16 series": Simulated(),
    "the same, heavy tails": Simulated(heavy_tails=True),
    "the same, one run each": Simulated(runs=1, run_noise=0.02, heavy_tails=True),
    "the same, half the series missing": Simulated(missing=0.5),
    "machines 1% apart": Simulated(host_noise=0.01),
    "machines 3% apart": Simulated(host_noise=0.03),
    "one series": Simulated(series=1, series_noise=0.005),
    "6 machines": Simulated(hosts=6),
    "200 machines": Simulated(hosts=200, series=8),
    "8 machines in turn, 60 commits with steps": Simulated(hosts=8, series=8, commits=60),
}


def rates(draw: Callable[[random.Random], Fleet], trials: int) -> tuple[float, float]:
    """The share of sound fleets in which a machine was named, and the share of slowed machines found."""
    wrong, found = [], []
    for seed in range(trials):
        dice = random.Random(seed)
        fleet = draw(dice)
        wrong.append(any(one.outlier for one in standings(fleet)))
        slow = dice.choice(sorted({visit.host for visits in fleet.values() for visit in visits}))
        changed = {id: [_slowed(one) if one.host == slow else one for one in some] for id, some in fleet.items()}
        found.append(any(one.outlier and one.host == slow for one in standings(changed)))
    return fmean(wrong), fmean(found)


def _slowed(visit: Visit) -> Visit:
    return visit._replace(scores=[score + math.log(SLOWER) for score in visit.scores])


def part_of(real: Real, dice: random.Random) -> Fleet:
    """Five or more of the machines, in one or more of the benchmarks."""
    machines = sorted({host for runs in real.values() for host in runs})
    hosts = dice.sample(machines, dice.randint(5, len(machines)))
    return {
        id: [Visit(host, 0, False, list(map(math.log, real[name][host]))) for host in hosts if host in real[name]]
        for id, name in enumerate(dice.sample(sorted(real), dice.randint(1, len(real))))
    }


def shuffled(real: Real, dice: random.Random) -> Fleet:
    """Each benchmark's results, dealt anew to the machines."""
    return {
        id: [
            Visit(host, 0, False, list(map(math.log, values)))
            for host, values in zip(runs, dice.sample(list(runs.values()), len(runs)), strict=True)
        ]
        for id, runs in enumerate(real.values())
    }


def named_in_database(real: Real, slow: str | None) -> list[str]:
    """The machines that `nodes` names once the runs are ingested."""
    rows = [
        {"benchmark": name, "hardware": "GPU", "host": host, "metric": "throughput", "unit": "samples/s"}
        | {"value": value * (SLOWER if host == slow else 1)}
        for name, runs in real.items()
        for host, values in runs.items()
        for value in values
    ]
    with tempfile.TemporaryDirectory() as folder, perfdb.open(f"{folder}/perf.db", folder=folder) as database:
        Path(folder, "runs.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        database.ingest("runs.jsonl")
        return [row["host"] for row in database.nodes().records() if row["outlier"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", nargs="?", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()
    kinds: dict[str, Callable[[random.Random], Fleet]] = {name: kind.draw for name, kind in SIMULATED.items()}
    has_missed = False
    if options.csv:
        real: Real = defaultdict(lambda: defaultdict(list))
        for row in csv.DictReader(options.csv.read_text().splitlines()):
            real[row["benchmark"]][row["node"]].append(float(row["throughput"]))
        hosts = sorted({host for runs in real.values() for host in runs})
        found, named = sum(named_in_database(real, host) == [host] for host in hosts), named_in_database(real, None)
        print(f"Slowed in turn, {found} of {len(hosts)} machines were named, and alone. Unchanged: {named or 'none'}.")
        has_missed = found < len(hosts) or bool(named)
        kinds = {
            "real: random parts": lambda dice: part_of(real, dice),
            "real: shuffled": lambda dice: shuffled(real, dice),
        } | kinds
    print(f"{'fleet':44}named wrongly  found")
    for name, draw in kinds.items():
        wrong, recall = rates(draw, options.trials)
        print(f"{name:44}{wrong:13.1%}{recall:7.0%}", flush=True)
        has_missed |= wrong > MOST_WRONG
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
