"""How much a series varies when nothing has changed: learnt from its history, and from the rest of the suite."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from perfdb.stats.distributions import Floats, digamma, inverse_trigamma, trigamma

Mask = NDArray[np.bool_]
_LEAST_SUITE = 10
_PRIOR_FREEDOM = (0.2, 8.0)
_STEP_BEYOND = 5.0
_MOST_STEPS = 3
_SPIKE_BEYOND, _LEAST_FOR_A_SPIKE = 10.0, 10


@dataclass(frozen=True, slots=True)
class Prior:
    """What the suite says of each series' variance, as so many degrees of freedom's worth of evidence."""

    variance: Floats
    freedom: Floats

    def blend(self, squares: Floats, freedom: Floats) -> Floats:
        """The variance, given a series' own sum of squares. A second axis holds alternatives for one series."""
        weight, variance = (part.reshape(-1, *[1] * (squares.ndim - 1)) for part in (self.freedom, self.variance))
        return (weight * variance + squares) / np.maximum(weight + freedom, 1e-9)

    def of(self, rows: NDArray[np.intp]) -> "Prior":
        return Prior(self.variance[rows], self.freedom[rows])


def suite_prior(squares: Floats, freedom: Floats, spreads: Sequence[float | None]) -> Prior:
    """Smyth's empirical Bayes estimate (limma), with the spread inside a run as a predictor where it is known."""
    prior = Prior(np.zeros(len(squares)), np.zeros(len(squares)))
    known = np.array([bool(spread) for spread in spreads], dtype=bool)
    predictor = np.log([spread or 1.0 for spread in spreads])
    for group in (known, ~known):
        # Runs that agree to the last digit say how a series is printed, not how the suite varies.
        usable = group & (squares > 1e-18)
        if np.count_nonzero(usable) < _LEAST_SUITE:
            continue
        half, x = freedom[usable] / 2, predictor[usable]
        unbiased = np.log(squares[usable] / freedom[usable]) - digamma(half) + np.log(half)
        centred = x - x.mean()
        slope = float(np.clip(centred @ unbiased / (centred @ centred + 1e-9), 0, 3))
        residuals = unbiased - unbiased.mean() - slope * centred
        excess = residuals @ residuals / (len(x) - 2) - trigamma(half).mean()
        weight = float(np.clip(2 * inverse_trigamma(excess), *_PRIOR_FREEDOM))
        fitted = unbiased.mean() + slope * (np.clip(predictor[group], x.min(), x.max()) - x.mean())
        prior.variance[group] = np.exp(fitted + digamma(weight / 2) - np.log(weight / 2))
        prior.freedom[group] = weight
    return prior


@dataclass(frozen=True, slots=True)
class Levels:
    """Histories cut at their steps. A row is a series, with its newest point last and NaN before its first."""

    residuals: Floats
    """About the mean of the point's own level."""
    sizes: Floats
    """How many points share that level."""
    spike: Mask
    """A history's one wild point, as a regression that was reverted at once leaves. It counts in no other field."""
    latest: Floats
    """The mean of the newest level."""
    squares: Floats
    freedom: Floats
    calm: Floats
    """The variance that the smaller jumps suggest. No step or spike sways it, cut or not, but it is blind to tails."""


def levels_of(histories: Sequence[Sequence[float]], following: Sequence[float]) -> Levels:
    """Each history has three points or more. The point `following` it only tells a step at its end from a spike."""
    width = max(map(len, histories))
    points = np.array([[np.nan] * (width - len(history)) + list(history) for history in histories])
    present = ~np.isnan(points)
    jumps, rows, last = np.sort(np.abs(np.diff(points))), np.arange(len(points)), present.sum(1) - 2
    # Three quarters of the jumps between normal points are under 1.627 deviations, and a few steps do not move that.
    noise = np.maximum(jumps[rows, last * 3 // 4] / 1.627, 0.003)
    piece = _pieces(points, present, noise[:, None])
    piece[:, -1] += _ends_in_step(points, present & (piece == piece[:, -1:]), np.array(following), noise)
    means, sizes = _means(points, present, piece)
    spike = _lone_spike(points, means, present, noise)
    if spike.any():
        means, sizes = _means(points, present & ~spike, piece)
    residuals = points - means
    freedom = (present & ~spike).sum(1) - piece.max(1) - 1.0
    # In a short history a few steps are more than a quarter of the jumps.
    calm = (jumps[rows, np.clip(last - _MOST_STEPS, last // 2, last * 3 // 4)] / 1.627) ** 2
    return Levels(residuals, sizes, spike, means[:, -1], np.nansum((residuals * ~spike) ** 2, 1), freedom, calm)


def _means(points: Floats, counted: Mask, piece: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """For each point, the mean and the count of the counted ones in its piece."""
    means, sizes = np.zeros_like(points), np.zeros_like(points)
    for number in range(piece.max() + 1):
        inside = piece == number
        size = (inside & counted).sum(1, keepdims=True)
        means += inside * np.where(inside & counted, points, 0).sum(1, keepdims=True) / np.maximum(size, 1)
        sizes += inside * size
    return means, sizes


def _lone_spike(points: Floats, means: Floats, present: Mask, noise: Floats) -> Mask:
    """Never the last point, which may be the start of a level."""
    gaps = np.where(present, np.abs(points - means), 0)
    second, first = np.sort(gaps)[:, -2:].T
    stands_alone = (first > _SPIKE_BEYOND * noise) & (first > 3 * second) & (present.sum(1) >= _LEAST_FOR_A_SPIKE)
    spike: Mask = (gaps == first[:, None]) & stands_alone[:, None]
    spike[:, -1] = False
    return spike


def _ends_in_step(points: Floats, newest: Mask, following: Floats, noise: Floats) -> Mask:
    """Whether the last point has left the newest level, and the one that follows has not come back to it."""
    size = np.maximum(newest[:, :-1].sum(1), 1)
    level = np.sort(np.where(newest, points, np.inf)[:, :-1])[np.arange(len(points)), size // 2]
    gap = np.minimum(np.abs(points[:, -1] - level), np.abs(following - level))
    return np.asarray(gap > _STEP_BEYOND * noise * np.sqrt(1 + 1 / size))


def _pieces(points: Floats, present: Mask, noise: Floats) -> NDArray[np.intp]:
    """Numbers each point's level, by splitting at the clearest step a few times, in all series at once."""
    rows, places = np.arange(len(points))[:, None], np.arange(points.shape[1])
    first = (~present).sum(1, keepdims=True)
    # A median of three keeps a step that has lasted for two points, and drops a spike.
    middle = np.clip(places, first + 1, len(places) - 2)
    smooth = np.sort([points[rows, middle + shift] for shift in (-1, 0, 1)], axis=0)[1] * present
    before = np.cumsum(smooth, 1) - smooth
    piece = np.zeros(points.shape, dtype=np.intp)
    for steps in range(_MOST_STEPS):
        clarity = np.zeros_like(points)
        for number in range(steps + 1):
            inside = present & (piece == number)
            start, size = inside.argmax(1)[:, None], inside.sum(1, keepdims=True)
            left, mean = places - start, (smooth * inside).sum(1, keepdims=True) / np.maximum(size, 1)
            gap = np.abs(before - before[rows, start] - left * mean)
            allowed = inside & (left >= 2) & (size - left >= 2)
            clarity += allowed * gap * np.sqrt(size / np.maximum(left * (size - left), 1)) / noise
        piece += (clarity.max(1, keepdims=True) > _STEP_BEYOND) & (places >= clarity.argmax(1)[:, None])
    return piece
