"""Sets the profiles of two sides next to each other: the same sites, and steps that mean the same."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from perfdb.profiles import Part, Profile, Site
from perfdb.stats.distributions import Floats

_WEIGHTY = 0.02
"""A kernel with less of the time than this may run only once, at the start."""


class StepMatrix(NamedTuple):
    """One side, with a row for each site and a column for each step."""

    seconds: Floats
    calls: Floats
    errors: Floats
    """Those that the file stated."""
    has_kernels: bool


class Aligned(NamedTuple):
    """Two sides over the same sites."""

    sites: Sequence[Site]
    base: StepMatrix
    head: StepMatrix
    notes: Sequence[str]


def aligned(base: Sequence[Profile], head: Sequence[Profile]) -> Aligned:
    """Several profiles of one side are taken as further steps of it."""
    profiles, notes = _with_like_steps([*base, *head])
    with_inputs = [any(part.site.inputs for part in profile.parts) for profile in profiles]
    if any(with_inputs) and not all(with_inputs):
        notes.append("Shapes were not recorded on both sides, so they are not compared.")
        profiles = [_with(one, [p._replace(site=p.site._replace(inputs="")) for p in one.parts]) for one in profiles]
    rows = {site: row for row, site in enumerate(sorted({part.site for one in profiles for part in one.parts}))}
    sides = (_recording(some, rows) for some in (profiles[: len(base)], profiles[len(base) :]))
    return Aligned(list(rows), next(sides), next(sides), notes)


def _recording(profiles: Sequence[Profile], rows: dict[Site, int]) -> StepMatrix:
    tables, variances = [], np.zeros(len(rows))
    for profile in profiles:
        table, at = np.zeros((2, len(rows), _columns(profile))), [rows[part.site] for part in profile.parts]
        np.add.at(table[0], at, [part.seconds for part in profile.parts])
        np.add.at(table[1], at, [part.calls for part in profile.parts])
        np.add.at(variances, at, [part.error**2 for part in profile.parts])
        tables.append(table)
    seconds, calls = np.concatenate(tables, axis=2)
    return StepMatrix(seconds, calls, np.sqrt(variances) / len(profiles), any(one.has_kernels for one in profiles))


def _with_like_steps(profiles: Sequence[Profile]) -> tuple[list[Profile], list[str]]:
    kinds = {profile.stepping for profile in profiles}
    if kinds == {"marked"}:
        return list(profiles), []
    if kinds == {"calls"}:
        return _by_calls(profiles)
    if kinds <= {"repeats", "whole"}:
        # Four like layers also look like four repeats. So both traces are taken to hold the same number of steps.
        steps = math.gcd(*map(_columns, profiles))
        taken = f"each is taken as {steps} steps, since it repeats" if steps > 1 else "each counts as one step"
        note = f"The profiles mark no steps, so {taken}. This holds only if both cover the same amount of work."
        return [_regrouped(profile, steps) for profile in profiles], [note]
    return list(profiles), ["Only one side marks its steps, so a step may not be the same work on both."]


def _by_calls(profiles: Sequence[Profile]) -> tuple[list[Profile], list[str]]:
    """Scales totals so that the usual kernel is called equally often on each side, however long each was recorded."""
    first = profiles[0]
    total = sum(part.seconds[0] for part in first.parts)
    counted = [part for part in first.parts if part.calls[0]]
    weighty = [part for part in counted if part.seconds[0] >= _WEIGHTY * total] or counted
    steps = min((part.calls[0] for part in weighty), default=1.0)
    if (common := [part.calls[0] for part in weighty if part.calls[0] > 1]) and steps == 1:
        steps = min(common)
    scaled = []
    for profile in profiles:
        calls = {part.site: part.calls[0] for part in profile.parts}
        ratios = [
            calls[part.site] / part.calls[0] for part in counted if calls.get(part.site) and part.calls[0] >= steps
        ]
        # Of two middle ratios, the one that says the recordings are alike.
        middle = (statistics.median_low(ratios), statistics.median_high(ratios)) if ratios else (1.0,)
        by = steps * min(middle, key=lambda ratio: abs(math.log(ratio)))
        parts = [
            Part(part.site, [part.seconds[0] / by], [part.calls[0] / by], part.error / by) for part in profile.parts
        ]
        scaled.append(_with(profile, parts))
    note = "nsys states no steps, so time is compared for each call. A step here is one call of the rarest main kernel."
    return scaled, [note]


def _regrouped(profile: Profile, steps: int) -> Profile:
    def summed(values: Sequence[float]) -> list[float]:
        size = len(values) // steps
        return [sum(values[start : start + size]) for start in range(0, len(values), size)]

    return _with(
        profile, [part._replace(seconds=summed(part.seconds), calls=summed(part.calls)) for part in profile.parts]
    )


def _with(profile: Profile, parts: Sequence[Part]) -> Profile:
    return Profile(profile.format, parts, profile.stepping)


def _columns(profile: Profile) -> int:
    return len(profile.parts[0].seconds)
