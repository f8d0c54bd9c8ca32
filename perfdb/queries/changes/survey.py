"""One history in brief: all that `changes` needs of it, and small enough to keep for every series."""

from typing import Any, NamedTuple

from perfdb.stats.changepoints.steps import Move

TREND_POINTS = 12


class Spot(NamedTuple):
    """Where a point lies: at a commit, or, for a run that has none, at that run and its time."""

    commit_id: int | None
    run: str | None = None
    time: float | None = None


class Sighting(NamedTuple):
    move: Move
    origin: Spot
    """The last point of the old level, or the first of a slope."""
    arrival: Spot
    trend: list[float]


class Survey(NamedTuple):
    points: int = 0
    """Those with a finite value, which are the ones that places count."""
    latest: tuple[Spot, ...] = ()
    """The last two."""
    trend: tuple[float, ...] = ()
    broken: Spot | None = None
    """The point from which no value has been finite."""
    sightings: tuple[Sighting, ...] = ()
    settled: int = 0
    """How many of the sightings no later point can alter."""
    resume: int = 0
    relied_on: int = 0
    is_ordered: bool = True
    by_commit: bool = True
    """Every point is at a commit, and the line's order is known, so that a new commit only extends it."""


def flattened(value: object) -> list[object]:
    """For JSON, which takes no named tuple."""
    assert isinstance(value, tuple)
    return list(value)


def survey_from(plain: list[Any]) -> Survey:
    points, latest, trend, broken, sightings, *rest = plain
    return Survey(
        points,
        tuple(map(Spot._make, latest)),
        tuple(trend),
        broken and Spot(*broken),
        tuple(Sighting(Move(*move), Spot(*origin), Spot(*to), values) for move, origin, to, values in sightings),
        *rest,
    )
