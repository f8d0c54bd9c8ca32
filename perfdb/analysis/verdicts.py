"""The verdict on one series at two commits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from perfdb.records import Better

Verdict = Literal["worse", "better", "changed", "same", "unsure", "failed", "missing", "added"]
CHANGES = ("worse", "better", "changed")
FLOOR = 0.01
SUSPECT_BEYOND = 0.10
"""Unchanged single pairs differed by more than this in 1% of pyperformance's cases, and in 10% of JMH's."""


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    change: float | None = None
    confirmed: bool = False
    note: str = ""


def typical(values: Sequence[float]) -> float:
    """The geometric mean, since changes are ratios; the plain mean where values have no logarithm."""
    if len(set(values)) == 1:
        return values[0]
    if all(0 < value < math.inf for value in values):
        return math.exp(sum(map(math.log, values)) / len(values))
    return sum(values) / len(values)


def judge(
    base: Sequence[float], head: Sequence[float], better: Better | None, resolution: float, exact: bool
) -> Judgement:
    old, new = typical(base), typical(head)
    if not math.isfinite(old) or not math.isfinite(new):
        broke = math.isfinite(old)
        return Judgement(
            "failed" if broke else "unsure", note=f"The value at {'head' if broke else 'base'} is not finite."
        )
    change = new / old - 1 if old else (0.0 if new == 0 else math.copysign(math.inf, new))
    exact = exact and len(set(base)) == len(set(head)) == 1
    if new == old or (exact and abs(change) < FLOOR):
        return Judgement("same" if exact else "unsure", change)
    if abs(new - old) <= resolution * 1.001:
        return Judgement("unsure", change, note="A change of one printed digit is no evidence.")
    if not exact and abs(change) <= SUSPECT_BEYOND:
        return Judgement("unsure", change)
    moved: Verdict = "changed" if better is None else "better" if (new > old) == (better == "higher") else "worse"
    return Judgement(moved, change, exact)
