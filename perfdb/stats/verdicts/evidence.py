"""What is known of one series on two sides, and the scale on which it is judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from perfdb.records import Better
from perfdb.stats.kinds import QUALITY_FLOOR, MetricKind, is_quality
from perfdb.stats.verdicts.verdict import FLOOR, SAME_WITHIN, relative_change

WINDOW = 30
"""The most earlier commits that a series' noise is learnt from."""
LEAST_HISTORY = 5


@dataclass(frozen=True, slots=True)
class Evidence:
    """Each number is one run. `base` and `head` are never empty."""

    base: Sequence[float]
    head: Sequence[float]
    better: Better | None = None
    history: Sequence[Sequence[float]] = ()
    """The runs of each commit before the base, oldest first."""
    base_again: Sequence[float] = ()
    head_again: Sequence[float] = ()
    """Runs made to settle a suspect. They are kept apart since, unlike the first, they were not picked for size."""
    spread: float | None = None
    """The typical standard deviation of ln(sample) within a run."""
    resolution: float = 0.0
    exact: bool = False
    timed: bool = True
    """A time or a rate, which the state of the machine sways."""
    interleaved: bool = False
    tolerance: float | None = None
    kind: MetricKind = "timing"

    @property
    def all_base(self) -> list[float]:
        return [*self.base, *self.base_again]

    @property
    def all_head(self) -> list[float]:
        return [*self.head, *self.head_again]

    @property
    def floor(self) -> float:
        usual = QUALITY_FLOOR if is_quality(self.kind) else FLOOR
        return usual if self.tolerance is None else min(usual, self.tolerance)

    @property
    def same_within(self) -> float:
        usual = FLOOR if self.kind == "score" else SAME_WITHIN
        return usual if self.tolerance is None else self.tolerance


@dataclass(frozen=True, slots=True)
class Scaled:
    """The runs as logarithms; where a value has none, as shares of the largest."""

    evidence: Evidence
    base: list[float]
    head: list[float]
    base_again: list[float]
    head_again: list[float]
    history: list[float]
    """The mean of each earlier commit."""
    earlier_runs: int
    rounding: float
    """The variance that printing few digits hides."""
    size: float | None
    """What a share is of; None for logarithms."""

    def as_change(self, difference: float, base: float) -> float:
        if self.size is None:
            return math.expm1(min(difference, 700))
        return relative_change(base, base + difference * self.size)


def scaled(evidence: Evidence) -> Scaled:
    values = [*evidence.all_base, *evidence.all_head]
    size = None if min(values) > 0 else max(map(abs, values)) or 1.0

    def put(runs: Sequence[float]) -> list[float]:
        if size is None:
            return [math.log(value) for value in runs if 0 < value < math.inf]
        return [value / size for value in runs if abs(value / size) < 1e100]

    earlier = evidence.history[-WINDOW:]
    flat = put(list(chain.from_iterable(earlier)))
    means = flat  # One good run a commit is the usual case, and a large suite has tens of thousands of commits to do.
    if not len(flat) == len(earlier) == sum(map(len, earlier)):
        means = [sum(runs) / len(runs) for runs in map(put, earlier) if runs]
    sides = map(put, (evidence.base, evidence.head, evidence.base_again, evidence.head_again))
    base, head, base_again, head_again = sides
    rounding = min(evidence.resolution / (size or max(values)), 1) ** 2 / 12
    return Scaled(evidence, base, head, base_again, head_again, means, len(flat), rounding, size)


def take_turns(base_times: Sequence[float | None], head_times: Sequence[float | None]) -> bool:
    """Whether the two sides' runs are mixed in time, so that a slow spell of the machine falls on both."""
    if None in base_times or None in head_times:
        return False
    order = sorted([(time or 0, 0) for time in base_times] + [(time or 0, 1) for time in head_times])
    switches = sum(one[1] != other[1] for one, other in pairwise(order))
    return switches >= max(2, min(len(base_times), len(head_times)) - 1)
