"""The Pareto front of points that are judged on two counts."""

import math
from collections.abc import Sequence


def undominated(points: Sequence[tuple[float, float]]) -> list[int]:
    """The places of the points that no other equals or beats on both counts and beats on one. More is better."""
    found: list[int] = []
    highest = -math.inf
    for place in sorted(range(len(points)), key=points.__getitem__, reverse=True):
        if points[place][1] > highest or (found and points[place] == points[found[-1]]):
            found.append(place)
            highest = points[place][1]
    return found
