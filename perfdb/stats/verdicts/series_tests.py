"""The test of each series, by its repeats or against its history, on a whole suite at once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from perfdb.stats.distributions import Floats, t_quantile, t_tail
from perfdb.stats.significance import other_splits
from perfdb.stats.verdicts.evidence import LEAST_HISTORY, WINDOW, Scaled
from perfdb.stats.verdicts.noise import Levels, Mask, Prior, levels_of, suite_prior

_LEAST_NOISE = 0.003
_DAY = 0.01
"""What the machine alone adds between sides measured at different times, as seen in CPython's own benchmarks."""
_WORST_DAY = 0.03
_DAY_WEIGHT = 4
"""How many commits of history count for as much as that general figure."""
_TAIL_POWER = 2.5
"""The far tail of single runs falls about as this power of t."""


@dataclass(frozen=True, slots=True)
class Trials:
    """One entry a series, on the scale of `Scaled`. Re-runs are not in it."""

    difference: Floats
    """Head less base."""
    error: Floats
    """The standard error of that difference."""
    t: Floats
    """What is tested. With history, the head is set against the base's whole level."""
    freedom: Floats
    run_variance: Floats
    chance: Callable[[], Floats]
    """Values of t when nothing has changed, for `beyond_chance`."""
    calm_t: Floats
    """The difference over its error with the history's largest jumps set aside. Zero where no history is used."""
    levels: Levels | None = None

    @property
    def own_t(self) -> Floats:
        return self.difference / self.error

    @property
    def p(self) -> Floats:
        return t_tail(self.t, self.freedom)


def by_repeats(suite: Sequence[Scaled]) -> Trials:
    """For series with a repeat on at least one side."""
    bases, heads = (np.array([len(getattr(one, side)) for one in suite], float) for side in ("base", "head"))
    difference = np.array([mean(one.head) - mean(one.base) for one in suite])
    squares = np.array([_squares(one.base) + _squares(one.head) for one in suite])
    own_freedom, share, least = bases + heads - 2, 1 / bases + 1 / heads, _least_variance(suite)
    prior = suite_prior(squares, own_freedom, [one.evidence.spread for one in suite])
    variance = prior.blend(squares, own_freedom) + least
    day, day_freedom, calm_day = _between_days(suite, difference, variance, share)
    error, freedom = np.sqrt(variance * share + day), own_freedom + prior.freedom
    # Satterthwaite's count, for where the day's part is itself an estimate.
    freedom = np.minimum(freedom, day_freedom * (error**2 / np.maximum(day, 1e-30)) ** 2)

    def chance() -> Floats:
        return _dealt_again(suite, prior, least, day)

    calm_t = difference / np.sqrt(variance * share + calm_day)
    return Trials(difference, error, difference / error, freedom, variance, chance, calm_t)


def by_history(suite: Sequence[Scaled]) -> Trials:
    """For series with few runs at each commit. The commit is the unit, so the day's part is in the noise."""
    levels = _levels(suite)
    prior = suite_prior(levels.squares, levels.freedom, [one.evidence.spread for one in suite])
    least, usual = _least_variance(suite), _usual_runs(suite)
    variance = prior.blend(levels.squares, levels.freedom) + least
    base, head = (np.array([mean(getattr(one, side)) for one in suite]) for side in ("base", "head"))
    base_share, head_share = (
        np.maximum(1, usual / [len(getattr(one, side)) for one in suite]) for side in ("base", "head")
    )
    t = (head - levels.latest) / np.sqrt(variance * (1 / levels.sizes[:, -1] + head_share))

    def chance() -> Floats:
        """Each earlier commit against the rest of its level. The base is left out, since it may be a step itself."""
        sizes = np.maximum(levels.sizes[:, :-1], 2)
        counted = ~levels.spike[:, :-1]
        apart = levels.residuals[:, :-1] ** 2 * sizes / (sizes - counted)
        rest = prior.blend(np.maximum(levels.squares[:, None] - apart * counted, 0), levels.freedom[:, None] - counted)
        # A new run outdoes K earlier ones once in K + 1 tries, so a short history's tail is extended.
        reach = np.array([(WINDOW + 1) / (len(one.history) + 1) for one in suite]) ** (1 / _TAIL_POWER)
        return np.asarray(np.sqrt(apart / (rest + least[:, None])) * reach[:, None])

    error = np.sqrt(variance * (base_share + head_share))
    calm_t = (head - base) / np.sqrt((levels.calm + least) * (base_share + head_share))
    return Trials(head - base, error, t, levels.freedom + prior.freedom, variance * usual, chance, calm_t, levels)


def excludes_zero(t: Floats, freedom: Floats) -> Mask:
    return t_tail(t, freedom) < 0.05


def half_widths(error: Floats, freedom: Floats) -> Floats:
    """Of the 95% intervals."""
    distinct, which = np.unique(freedom.round(1), return_inverse=True)
    return error * t_quantile(0.05, distinct)[which]


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _squares(values: Sequence[float]) -> float:
    centre = mean(values)
    return sum((value - centre) ** 2 for value in values)


def _levels(suite: Sequence[Scaled]) -> Levels:
    return levels_of([[*one.history, mean(one.base)] for one in suite], [mean(one.head) for one in suite])


def _usual_runs(suite: Sequence[Scaled]) -> Floats:
    return np.array([one.earlier_runs / len(one.history) for one in suite])


def _sway(suite: Sequence[Scaled]) -> Floats:
    """How much of the general figures for machine noise applies: less where a tight tolerance is set on a score."""
    return np.array([1 if one.evidence.timed else max(one.evidence.floor / _DAY, 1e-6) for one in suite])


def _least_variance(suite: Sequence[Scaled]) -> Floats:
    return np.asarray((_LEAST_NOISE * _sway(suite)) ** 2 + [one.rounding for one in suite])


def _between_days(
    suite: Sequence[Scaled], difference: Floats, variance: Floats, share: Floats
) -> tuple[Floats, Floats, Floats]:
    """The variance that repeats cannot show, since a side's runs share one spell of the machine.

    With it come its freedom, and what it is in the history's calm stretches: infinite where no history is used.
    """
    apart = np.array([not one.evidence.interleaved for one in suite])
    timed = apart & np.array([one.evidence.timed for one in suite])
    day, freedom = (_DAY * _sway(suite)) ** 2, np.full(len(suite), 1e6)
    calm = np.full(len(suite), np.inf)
    if np.count_nonzero(timed) >= 20:
        # If even the quietest quarter of the suite has moved, the day was worse than usual.
        moved = difference[timed]
        quietest = min(_quantile(np.abs(moved - centre), 0.25) for centre in (0, _quantile(moved, 0.5))) / 0.3186
        day[timed] = np.clip(quietest**2 - _quantile((variance * share)[timed], 0.5), _DAY**2, _WORST_DAY**2)
    if rows := [row for row, one in enumerate(suite) if apart[row] and len(one.history) >= LEAST_HISTORY]:
        known = [suite[row] for row in rows]
        levels = _levels(known)
        calm[rows] = np.maximum(2 * levels.calm, day[rows])
        seen = 2 * np.maximum(levels.squares / levels.freedom - variance[rows] / _usual_runs(known), 0)
        weight = np.where(seen > day[rows], 0, _DAY_WEIGHT)
        day[rows] = (levels.freedom * seen + weight * day[rows]) / (levels.freedom + weight)
        freedom[rows] = levels.freedom + weight
    return day * apart, freedom, calm


def _quantile(values: Floats, share: float) -> float:
    """numpy's own would load numpy.ma, which takes longer than the rest of this module."""
    return float(np.sort(values)[int(share * len(values))])


def _dealt_again(suite: Sequence[Scaled], prior: Prior, least: Floats, day: Floats) -> Floats:
    designs = defaultdict(list)
    for row, one in enumerate(suite):
        designs[len(one.base), len(one.head)].append(row)
    chance = np.full((len(suite), max(len(other_splits(*design)) for design in designs)), np.nan)
    for (base, head), members in designs.items():
        rows, share = np.array(members), 1 / base + 1 / head
        runs = np.array([suite[row].base + suite[row].head for row in members])
        runs -= runs.mean(1, keepdims=True)
        difference = np.einsum("sr,kr->sk", runs, other_splits(base, head)) * share
        squares = np.maximum((runs**2).sum(1, keepdims=True) - difference**2 / share, 0)
        variance = prior.of(rows).blend(squares, np.array(base + head - 2.0)) + least[rows, None]
        chance[rows, : difference.shape[1]] = difference / np.sqrt(variance * share + day[rows, None])
    return chance
