"""Steps near cliffs, set by the measured points. A fit blurs levels that held for too few commits to be pieces."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from perfdb.stats.changepoints.ends import RUNS_TO_CONFIRM, Lead, middle
from perfdb.stats.changepoints.segments import Window
from perfdb.stats.changepoints.spikes import CLIFF, SHORTEST, stretches
from perfdb.stats.changepoints.steps import Move
from perfdb.stats.distributions import Floats, Mask

_REACH = 2 * SHORTEST
_LONGEST_PASSAGE = 12
_SPIKES_FORGIVEN = 2


def as_measured(fitted: Iterable[Lead], window: Window, points: NDArray[np.void], trials: float) -> list[Lead]:
    """The fitted steps, and those between plateaus that the fit lost. Of two that overlap, the stronger is kept."""
    spans = stretches(window.points, window.cliff)
    if len(spans) == 1:
        return list(fitted)
    kept: list[Lead] = []
    for step in sorted([*fitted, *_between_plateaus(window, points, spans, trials)], key=lambda step: -abs(step.t)):
        for move in _set_right(step.move, window, points):
            if not any(one.move.start <= move.end and move.start <= one.move.end for one in kept):
                kept.append(step._replace(move=move))
    return sorted(kept, key=lambda step: step.move.start)


def _between_plateaus(
    window: Window, points: NDArray[np.void], spans: list[tuple[int, int]], trials: float
) -> Iterator[Lead]:
    levels, noise = window.points, window.cliff / CLIFF
    last = len(levels) if window.resume is None else window.resume
    plateaus = [(start, end) for start, end in spans if end - start >= SHORTEST]
    if plateaus and window.resume is None and _has_left(levels, plateaus[-1][1], window.cliff):
        plateaus.append(spans[-1])
    for (_, left), (right, end) in pairwise(plateaus):
        old, new = middle(levels[left - SHORTEST : left]), middle(levels[right : min(end, right + SHORTEST)])
        if right <= last and right - left <= _LONGEST_PASSAGE and abs(new - old) > window.cliff:
            before, digit = window.value(old), float(points["digit"][left - 1 : right + 1].max())
            move = Move("step", left, right, before, window.value(new), window.share(noise, before), 0, digit=digit)
            yield Lead(move._replace(glaring=move.is_huge), (new - old) / noise, (len(levels) - len(spans)) / 2, trials)


def _has_left(levels: Floats, plateau_end: int, cliff: float) -> bool:
    """Whether the newest three points all lie far to one side of the last plateau."""
    gaps = levels[plateau_end:][1 - SHORTEST :] - levels[plateau_end - 1]
    return len(gaps) == SHORTEST - 1 and bool(gaps.min() > cliff or gaps.max() < -cliff)


def _set_right(move: Move, window: Window, points: NDArray[np.void]) -> Iterator[Move]:
    first = max(move.start - _REACH, 0)
    near, cut = window.points[first : move.end + _REACH], move.start - first
    if len(stretches(near, window.cliff)) == 1:
        yield move
        return
    before, after = _seen(move.before, near[:cut][::-1], window), _seen(move.after, near[cut:], window)
    old, new = window.level(before), window.level(after)
    if abs(new - old) > window.cliff:
        is_old, is_new = (np.abs(window.points - level) < window.cliff / 2 for level in (old, new))
        start, end = (first + at for at in _passage(is_old[first:][: len(near)], is_new[first:][: len(near)], cut))
        chance = _by_spikes(window, is_old.astype(int) - is_new, start, end)
        move = move._replace(start=start, end=end, before=before, after=after, chance=max(move.chance, chance))
        yield from _stairs(move._replace(glaring=move.glaring and not chance), window, points)
    elif (before, after) == (move.before, move.after):
        yield move


def _seen(value: float, onward: Floats, window: Window) -> float:
    """The fitted value, if the points on its side of the cut bear it out; else that of those next to the cut."""
    if np.abs(onward - window.level(value)).min() < window.cliff / 4:
        return value
    return window.value(middle(onward[: min(stretches(onward, window.cliff)[0][1], SHORTEST)]))


def _passage(is_old: Mask, is_new: Mask, cut: int) -> tuple[int, int]:
    """The first point off the old level and the first on the new, about the cut with fewest on the wrong side."""
    cuts = [at for at in range(1, len(is_old)) if is_old[:at].any() and is_new[at:].any()]
    if not cuts:
        return cut, cut
    best = min(cuts, key=lambda at: (is_new[:at].sum() + is_old[at:].sum(), abs(at - cut)))
    return int(np.flatnonzero(is_old[:best])[-1]) + 1, best + int(is_new[best:].argmax())


def _by_spikes(window: Window, sides: NDArray[np.int_], start: int, end: int) -> float:
    """The chance that spikes, as frequent as elsewhere, fell together to make the shorter level.

    `sides` is 1 at the old level and -1 at the new.
    """
    jumps = np.diff(window.points)
    cliffs = np.sign(jumps) * (np.abs(jumps) > window.cliff)
    spikes = int((cliffs[1:] * cliffs[:-1] < 0).sum()) - _SPIKES_FORGIVEN
    held = min(np.cumsum(sides[:start][::-1]).max(), np.cumsum(-sides[end:]).max())
    return min(len(sides) * math.pow(spikes / len(sides), max(held, 0)), 1) if spikes > 0 else 0


def _stairs(move: Move, window: Window, points: NDArray[np.void]) -> Iterator[Move]:
    """A step to each level on the way, if all were measured often enough; else the one step over all of them."""
    on_the_way = window.points[move.start : move.end]
    stairs = [points[move.start + start : move.start + end] for start, end in stretches(on_the_way, window.cliff)]
    if any(stair["runs"].sum() < RUNS_TO_CONFIRM for stair in stairs):
        yield move
        return
    values = [move.before, *(middle(stair["value"]) for stair in stairs), move.after]
    at = move.start
    for (before, after), length in zip(pairwise(values), [*map(len, stairs), 0], strict=True):
        yield move._replace(start=at, end=at, before=before, after=after)
        at += length
