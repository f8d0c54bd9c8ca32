"""Whether a step in a history came with the commit, or with a change of machine."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Literal

Cause = Literal["commit", "host", "either"]
Reading = tuple[str, float]
"""A run's host and its value."""

_ENOUGH_HOSTS = 3
"""A level that this many machines share shows how far machines differ."""
_TOO_LARGE_FOR_A_HOST = 0.25


def cause_of_step(
    old: Sequence[Reading], new: Sequence[Reading], earlier: Sequence[Reading], later: Sequence[Reading],
    rise: float, *, has_commit: bool,
) -> Cause:  # fmt: skip
    """`old` and `new` are the runs at the two levels, `earlier` and `later` the rest, and `rise` is new less old.

    The machines that ran at both levels decide: the step is real if they show at least half of it.
    """
    before, after = _by_host(old), _by_host(new)
    if not (before and after) or not rise or len(before | after) == 1:
        return "commit"
    if (shown := _share_shown(before, after, rise)) is not None:
        # One or two runs of one machine are weak evidence against a level that many others share.
        is_outvoted = len(after.keys() - before.keys()) >= _ENOUGH_HOSTS > len(after.keys() & before.keys())
        return "commit" if shown >= 0.5 or (is_outvoted and has_commit) else "host"
    if not has_commit:
        return "host"
    if min(len(before), len(after)) >= _ENOUGH_HOSTS:
        return "commit"
    shown = _share_shown(_by_host([*earlier, *old]), _by_host([*new, *later]), rise)
    if shown is not None and abs(shown) < 0.5:
        return "host"
    is_large = abs(rise) > _TOO_LARGE_FOR_A_HOST * abs(median(before.values()))
    return "commit" if len(before) >= _ENOUGH_HOSTS or is_large else "either"


def _by_host(readings: Sequence[Reading]) -> dict[str, float]:
    values = defaultdict(list)
    for host, value in readings:
        values[host].append(value)
    return {host: median(own) for host, own in values.items()}


def _share_shown(before: dict[str, float], after: dict[str, float], rise: float) -> float | None:
    """How much of the rise the machines show that ran on both sides of it; None if none did."""
    both = before.keys() & after.keys()
    return median(after[host] - before[host] for host in both) / rise if both else None
