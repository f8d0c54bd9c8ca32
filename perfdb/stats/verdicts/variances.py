"""Variances that know how much data they rest on: estimating them for a whole suite, and adding them up."""

from typing import NamedTuple

import numpy as np

from perfdb.stats.distributions import Floats, Mask, digamma, inverse_trigamma, trigamma

LEAST_SUITE = 10
"""Fewer series than this say nothing about each other."""
_MOST_PRIOR_FREEDOM = 8.0


class Variance(NamedTuple):
    """An estimate for each series, with its degrees of freedom."""

    value: Floats
    freedom: Floats

    def times(self, weight: Floats | Mask) -> "Variance":
        """The same estimate, scaled."""
        return Variance(self.value * weight, self.freedom)

    def where(self, chosen: Mask, other: "Variance") -> "Variance":
        """This estimate for the chosen series, and the other for the rest."""
        return Variance(*np.where(chosen, self, other))


def total(*parts: Variance) -> Variance:
    """The sum of independent variances, with Satterthwaite's degrees of freedom."""
    value = np.maximum(np.sum([part.value for part in parts], axis=0), 1e-30)
    doubt = np.sum([(part.value / value) ** 2 / np.maximum(part.freedom, 1) for part in parts], axis=0)
    return Variance(value, 1 / np.clip(doubt, 1e-3, 1))


def moderated(squares: Floats, freedom: Floats, hints: Floats) -> Variance:
    """Draws each series' variance towards what the others suggest: Smyth's empirical Bayes estimate, as in limma.

    A hint is the deviation at the level below, which tends to rise with this one; 0 where it is not known.
    """
    prior, weight = np.zeros(len(squares)), np.zeros(len(squares))
    for group in (hints > 0, hints <= 0):
        # Runs that agree to the last digit say how a series is printed, not how the suite varies.
        usable = group & (squares > 1e-18) & (freedom > 0)
        if np.count_nonzero(usable) < LEAST_SUITE:
            continue
        half, predictor = freedom[usable] / 2, np.log(np.where(hints > 0, hints, 1))
        predictor = np.clip(predictor, predictor[usable].min(), predictor[usable].max()) - predictor[usable].mean()
        x, y = predictor[usable], np.log(squares[usable] / freedom[usable]) - digamma(half) + np.log(half)
        fitted = y.mean() + predictor * np.clip(x @ y / (x @ x + 1e-9), 0, 3)
        excess = ((y - fitted[usable]) ** 2).sum() / (len(y) - 2) - trigamma(half).mean()
        worth = min(2 * inverse_trigamma(excess), _MOST_PRIOR_FREEDOM)
        prior[group] = np.exp(fitted[group] + digamma(worth / 2) - np.log(worth / 2))
        weight[group] = worth
    freedom = (freedom + weight) * (freedom > 0)
    return Variance((squares + weight * prior) / np.where(freedom > 0, freedom, np.inf), freedom)
