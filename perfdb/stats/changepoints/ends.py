"""The newest and the oldest three points of a history. Too few for a piece, they are compared with the level beside.

The test is Student's. Its noise comes from the history, or from repeats where that is short. A point that is no wilder
than earlier spikes is no evidence.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfdb.stats.changepoints.segments import Piece, Window
from perfdb.stats.changepoints.spikes import SHORTEST
from perfdb.stats.changepoints.steps import Move
from perfdb.stats.distributions import Floats

_TRIALS = 9
"""Three lengths are tried, and get a third of the risk that steps do: they are tried anew at every commit."""
_APART = 2.0
"""Each point of the new level lies this many deviations from the old one."""
_LEAST_NOISE = 0.003
_DAY_NOISE = 0.007
"""What one day's runs share, and so cannot show among themselves."""
_WILDEST = 4.0
RUNS_TO_CONFIRM = 3
_IDENTICAL_TO_BE_EXACT = 5
_FEW_POINTS = 12


class Lead(NamedTuple):
    """A move whose chance is yet to be worked out; the one that it holds is a lower limit."""

    move: Move
    t: float
    freedom: float
    trials: float


def newest_step(window: Window, points: NDArray[np.void]) -> Lead | None:
    """The likeliest step within the last three points, if any."""
    pieces, count = window.pieces, len(points)
    is_short = len(pieces) > 1 and pieces[-1].length < SHORTEST
    if count > _FEW_POINTS and not is_short and abs(window.points[-1] - pieces[-1].last) < _APART * window.noise:
        return None
    earlier = pieces[:-1] if is_short else pieces
    least_base = 2 if len(earlier) > 1 else 1
    cuts = range(max(count - SHORTEST + 1, earlier[-1].start + least_base), count)
    leads = filter(None, (_against_level(window, points, earlier, cut) for cut in cuts))
    return max(leads, key=lambda lead: abs(lead.t), default=None)


def oldest_step(window: Window, points: NDArray[np.void]) -> Lead | None:
    """The same within the first three, found by reading the history backwards."""
    count = len(points)
    if count <= SHORTEST or (count > _FEW_POINTS and _starts_level(window)):
        return None
    pieces = [Piece(count - one.end, count - one.start, one.last, one.first, one.sloped) for one in window.pieces[::-1]]
    lead = newest_step(window._replace(points=window.points[::-1], pieces=pieces), points[::-1])
    if lead is None or (count > _FEW_POINTS and not lead.move.repeated):  # A first run is often a trial of the set-up.
        return None
    at, move = count - lead.move.start, lead.move
    return lead._replace(move=move._replace(start=at, end=at, before=move.after, after=move.before))


def _starts_level(window: Window) -> bool:
    first = window.pieces[0]
    return first.end >= SHORTEST and bool(abs(window.points[0] - first.first) < _APART * window.noise)


def _against_level(window: Window, points: NDArray[np.void], earlier: Sequence[Piece], cut: int) -> Lead | None:
    base, new = earlier[-1], window.points[cut:]
    old = window.points[base.start : cut]
    level = base.last if base.sloped else middle(old)
    gaps = (new - level).tolist()
    if min(gaps) <= 0 <= max(gaps) or max(gaps) - min(gaps) > window.cliff:
        return None
    if 3 * abs(old[-1] - middle(new)) < abs(old[-1] - level):  # The new level began earlier.
        return None
    residuals = np.concatenate(
        [
            *(_residuals(window, piece) for piece in earlier[:-1]),
            _residuals(window, base)[: len(old)] if base.sloped else old - level,
        ]
    )
    noise, freedom = _noise(window, points, residuals, new - new.mean(), len(earlier) + 1)
    nearest, deviation = min(map(abs, gaps)), math.hypot(noise or 0, _LEAST_NOISE)
    if nearest < _APART * deviation:
        return None
    values = points["value"]
    before, after = window.value(level) if base.sloped else middle(values[base.start : cut]), middle(values[cut:])
    recent = values[max(cut - _IDENTICAL_TO_BE_EXACT, 0) : cut]
    is_exact = (
        len(recent) == _IDENTICAL_TO_BE_EXACT
        and np.ptp(recent) == 0 == points["spread"][:cut].max()
        and not residuals.any()
    )
    # Noise with a second mode, or with spikes, has gone as far before. One such spell may have been anything.
    is_far = residuals * math.copysign(1, gaps[0]) > nearest / 1.5
    spells = int(is_far[0] + (is_far[1:] > is_far[:-1]).sum())
    as_far = max(spells - 1, 0) / len(residuals)
    move = Move(
        "step", cut, cut, before, after,
        noise=None if noise is None else window.share(noise, before),
        chance=as_far ** len(new),
        repeated=bool(is_exact or points["runs"][cut:].sum() >= RUNS_TO_CONFIRM),
        digit=float(points["digit"][cut - 1 :].max()),
    )  # fmt: skip
    t = sum(gaps) / len(gaps) / deviation / math.sqrt(1 / len(new) + (4 if base.sloped else 1.5) / len(old))
    move = move._replace(glaring=move.is_huge and not as_far, chance=move.chance if freedom else 1)
    return Lead(move, t, max(freedom, 1), 0 if is_exact else _TRIALS)


def middle(values: Floats) -> float:
    """The median, worked out so that it cannot overflow."""
    ordered = sorted(values.tolist())
    return float(ordered[(len(ordered) - 1) // 2] / 2 + ordered[len(ordered) // 2] / 2)


def _residuals(window: Window, piece: Piece) -> Floats:
    part = window.points[piece.start : piece.end]
    return part - (np.linspace(piece.first, piece.last, len(part)) if piece.sloped else middle(part))


def _noise(window: Window, points: NDArray[np.void], old: Floats, new: Floats, levels: int) -> tuple[float | None, int]:
    """The deviation of a point, and its degrees of freedom: from history, or from repeats where that is short."""
    freedom = len(old) + len(new) - levels
    reach = _WILDEST * max(window.noise, _LEAST_NOISE)
    squares = float((np.clip(old, -reach, reach) ** 2).sum() + (np.clip(new, -reach, reach) ** 2).sum())
    between = squares / freedom if freedom > 0 else 0
    repeats = points["runs"].astype(np.float64) - 1
    if freedom < _FEW_POINTS and window.size is None and repeats.sum() > freedom:
        within = float((repeats * points["spread"].astype(np.float64) ** 2).sum() / repeats.sum())
        return math.sqrt(max(between, within / int(points["runs"].min()) + _DAY_NOISE**2)), int(repeats.sum())
    return (math.sqrt(between), freedom) if freedom > 0 else (None, 0)
