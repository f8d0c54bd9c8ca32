"""Which params tell the series of a benchmark apart, so that a crowded table can leave out the others."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from perfdb.records import Params, Series

Distinctions = Mapping[str, Collection[str]]
"""By benchmark."""

_ALWAYS = ("precision", "batch_size")


def distinctions(among: Iterable[Series]) -> Distinctions:
    first: dict[str, Params] = {}
    found: dict[str, set[str]] = defaultdict(set)
    for series in among:
        if (params := first.setdefault(series.benchmark, series.params)) != series.params:
            found[series.benchmark].update(key for key, _ in params.items() ^ series.params.items())
    return dict(found)


def in_brief(series: Series, telling: Distinctions, always: Collection[str] = _ALWAYS) -> Series:
    """For naming it, and nothing else."""
    keys = {*always, *telling.get(series.benchmark, ())}
    return replace(series, params={key: value for key, value in series.params.items() if key in keys})
