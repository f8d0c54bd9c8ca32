"""How strong the evidence of a change is in each series of a suite: at first, and once suspects are re-run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from perfdb.stats.distributions import t_tail
from perfdb.stats.significance import RERUN_RATE, beyond_chance, discoveries
from perfdb.stats.verdicts.evidence import LEAST_HISTORY, Scaled
from perfdb.stats.verdicts.noise import Mask
from perfdb.stats.verdicts.series_tests import Trials, by_history, by_repeats, excludes_zero, half_widths, mean

WORTH_RERUNNING = 2.5
ENOUGH_REPEATS = 3
_BEYOND_CALM, _WELL_BEYOND_CALM, _FAR_BEYOND_CALM = 6.0, 10.0, 25.0
"""The last is for a short history, whose calm stretches can understate its noise severalfold."""
_LONG_HISTORY = 10
_GROSS = 0.3
"""A difference that noise seldom makes, about a third, and for which the lowest of those bars is enough."""


@dataclass(frozen=True, slots=True)
class Estimate:
    """On the scale of `Scaled`."""

    difference: float
    half_width: float
    run_variance: float
    freedom: float
    t: float
    """The larger of its statistics: against the base's runs, and against the base's level."""
    stands_out: bool
    """By Student's t, with the whole suite counted."""
    confirmed: bool
    from_history: bool
    beyond_calm: bool
    """Only the few largest jumps of its history come near it, and those may have been real changes."""


def uses_history(one: Scaled) -> bool:
    return len(one.history) >= LEAST_HISTORY and min(len(one.base), len(one.head)) < ENOUGH_REPEATS


def estimates(suite: Sequence[Scaled]) -> dict[int, Estimate]:
    """By place in the suite. A series with one run a side and no history has none: its noise is not known."""
    historic = [row for row, one in enumerate(suite) if uses_history(one)]
    repeated = [row for row, one in enumerate(suite) if not uses_history(one) and len(one.base) + len(one.head) > 2]
    groups = [
        (rows, method([suite[row] for row in rows]))
        for rows, method in ((historic, by_history), (repeated, by_repeats))
        if rows
    ]
    found = dict(_first_stage(suite, groups)) if groups else {}
    if historic:
        found |= _settled_by_history(suite, *groups[0], found)
    again = [row for row, one in enumerate(suite) if one.head_again and not uses_history(one)]
    return found | (_settled_by_repeats(suite, again, found) if again else {})


def _first_stage(suite: Sequence[Scaled], groups: Sequence[tuple[list[int], Trials]]) -> Iterator[tuple[int, Estimate]]:
    p = [trials.p for _, trials in groups]
    own_p = [t_tail(trials.own_t, trials.freedom) for _, trials in groups]
    ends = np.cumsum([len(rows) for rows, _ in groups])[:-1]
    passing, own_passing = (np.split(discoveries(np.concatenate(each)), ends) for each in (p, own_p))
    for place, (rows, trials) in enumerate(groups):
        # The head must differ from the base itself too, or a step that the base made would be blamed on the head.
        passes = passing[place] & (own_p[place] < 0.05) & (trials.own_t / np.where(trials.t, trials.t, 1) > 1 / 3)
        confirmed = passes & beyond_chance(p[place], trials.chance(), trials.freedom) if passes.any() else passes
        listed = _listed([suite[row] for row in rows], trials, passes | own_passing[place], confirmed)
        yield from zip(rows, listed, strict=True)


def _listed(suite: Sequence[Scaled], trials: Trials, stands_out: Mask, confirmed: Mask) -> list[Estimate]:
    bar = np.where([len(one.history) >= _LONG_HISTORY for one in suite], _WELL_BEYOND_CALM, _FAR_BEYOND_CALM)
    columns = (
        trials.difference,
        half_widths(trials.error, trials.freedom),
        trials.run_variance,
        trials.freedom,
        np.maximum(np.abs(trials.t), np.abs(trials.own_t)),
        stands_out,
        confirmed,
        np.full(len(confirmed), trials.levels is not None),
        np.abs(trials.calm_t) > np.where(np.abs(trials.difference) > _GROSS, _BEYOND_CALM, bar),
    )
    return [Estimate(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _settled_by_history(
    suite: Sequence[Scaled], rows: Sequence[int], trials: Trials, first: dict[int, Estimate]
) -> dict[int, Estimate]:
    """Confirmed if every run at the head lies well off the base's level, and the re-runs differ among themselves."""
    places = [place for place, row in enumerate(rows) if suite[row].head_again]
    if not places or trials.levels is None:
        return {}
    figures, held = [], {}
    for place in places:
        one, deviation = suite[rows[place]], trials.run_variance[place] ** 0.5
        base, head = one.base + one.base_again, one.head + one.head_again
        level, points = trials.levels.latest[place], trials.levels.sizes[place, -1]
        if one.base_again and abs(mean(base) - level) > 3 * deviation:  # The base itself was a step.
            level, points = mean(base), len(base)
        side = np.sign(mean(head) - level)
        steady = mean([side * (run - level) > 2 * deviation for run in head]) >= 0.8
        t = steady * (mean(head) - level) / (deviation * (1 / points + 1 / len(head)) ** 0.5)
        old, new = (one.base_again, one.head_again) if one.base_again else (base, head)
        fresh_t = side * (mean(new) - mean(old)) / (deviation * (1 / len(old) + 1 / len(new)) ** 0.5)
        error = deviation * (1 / len(base) + 1 / len(head)) ** 0.5
        moved_again = (mean(new) - mean(old)) * trials.difference[place] > trials.difference[place] ** 2 / 2
        held[place] = replace(first[rows[place]], beyond_calm=first[rows[place]].beyond_calm and bool(moved_again))
        figures.append((t, max(fresh_t, 0), mean(head) - mean(base), error))
    level_t, own_t, difference, errors = np.array(figures).T
    freedom = trials.freedom[places]
    agrees = excludes_zero(own_t, freedom) & (level_t * difference > 0)
    confirmed = agrees & discoveries(t_tail(level_t, freedom), len(suite), RERUN_RATE)
    return {
        rows[place]: replace(held[place], difference=moved, half_width=width, stands_out=both, confirmed=sure)
        for place, moved, width, both, sure in zip(
            places,
            *(column.tolist() for column in (difference, half_widths(errors, freedom), agrees, confirmed)),
            strict=True,
        )
    }


def _settled_by_repeats(
    suite: Sequence[Scaled], rows: Sequence[int], first: dict[int, Estimate]
) -> dict[int, Estimate]:
    """The re-runs are a new experiment on the suspects alone, so only the suspects count against it."""
    again = [suite[row] for row in rows]
    fresh = by_repeats([_in_turns(one, one.base_again, one.head_again) for one in again])
    whole = by_repeats([_in_turns(one, one.base + one.base_again, one.head + one.head_again) for one in again])
    agrees = excludes_zero(fresh.t, fresh.freedom) & (fresh.difference * whole.difference > 0)
    # A series that was already confirmed is only here because another metric of its runs was a suspect.
    already = np.array([row in first and first[row].confirmed for row in rows]) & excludes_zero(whole.t, whole.freedom)
    confirmed = already | (agrees & discoveries(fresh.p, rate=RERUN_RATE))
    return dict(zip(rows, _listed(again, whole, agrees, confirmed), strict=True))


def _in_turns(one: Scaled, base: list[float], head: list[float]) -> Scaled:
    return replace(one, evidence=replace(one.evidence, interleaved=True), base=base, head=head)
