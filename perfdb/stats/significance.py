"""Which of many tests to believe, with false alarms controlled over all of them."""

import math
import random
from functools import lru_cache
from itertools import combinations

import numpy as np

from perfdb.stats.distributions import Floats, t_tail
from perfdb.stats.verdicts.noise import Mask

RATE = 0.03
"""The promise is 5%. The rest is room for re-runs, and for tails that are heavier than Student's."""
RERUN_RATE = 0.01
_MOST_SPLITS = 199


def discoveries(p: Floats, count: int | None = None, rate: float = RATE) -> Mask:
    """Benjamini and Hochberg's rule. `count` is the size of the whole family, where `p` is only part of it."""
    ordered = np.sort(p)
    passing = ordered[ordered <= rate * np.arange(1, len(p) + 1) / (count or len(p))]
    return p <= float(passing.max(initial=-1))


def beyond_chance(p: Floats, chance_t: Floats, freedom: Floats) -> Mask:
    """The same rule, with the false count taken from the suite itself rather than from Student's t.

    Each row of `chance_t` holds the statistics that one series gives when nothing has changed, padded with NaN.
    """
    weights = 1 / np.maximum(np.count_nonzero(~np.isnan(chance_t), axis=1), 1)
    rows, columns = np.nonzero(np.abs(chance_t) > 2)  # No smaller t reaches RATE.
    chance_p = t_tail(chance_t[rows, columns], freedom[rows])
    order = np.argsort(chance_p)
    expected = np.concatenate([[0], np.cumsum(weights[rows][order])])
    ordered = np.sort(p)
    false_count = expected[np.searchsorted(chance_p[order], ordered, side="right")]
    passing = ordered[(false_count <= RATE * np.arange(1, len(p) + 1)) & (ordered <= RATE)]
    return p <= float(passing.max(initial=-1))


@lru_cache(maxsize=64)
def other_splits(base: int, head: int) -> Floats:
    """Other ways to deal the runs to the sides, one a row, with 1 for the head. The same every time."""
    total = base + head
    true = tuple(range(base, total))
    if math.comb(total, head) <= 2 * (_MOST_SPLITS + 1):
        # Between equal sides a split and its mirror image give the same statistic.
        picks = [pick for pick in combinations(range(total), head) if base != head or pick[-1] == total - 1]
    else:
        dealer = random.Random(0)
        picks = [tuple(sorted(dealer.sample(range(total), head))) for _ in range(_MOST_SPLITS)]
    picks = [pick for pick in picks if pick != true and (base != head or pick != tuple(range(base)))]
    splits = np.zeros((len(picks), total))
    np.put_along_axis(splits, np.array(picks), 1, axis=1)
    return splits
