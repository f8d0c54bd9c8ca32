"""Which params tell the series of a benchmark apart, so that a crowded table can leave out the others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from perfdb.records import Param, Series

Distinctions = Mapping[str, Collection[str]]
"""By benchmark."""

_ALWAYS = ("precision", "batch_size")


def distinctions(among: Iterable[Series]) -> Distinctions:
    """For each benchmark, the params that differ among its series."""
    works: dict[str, set[frozenset[tuple[str, Param]]]] = defaultdict(set)
    for series in among:
        works[series.benchmark].add(frozenset(series.params.items()))
    return {benchmark: _telling(some) for benchmark, some in works.items() if len(some) > 1}


def _telling(works: Collection[frozenset[tuple[str, Param]]]) -> set[str]:
    """A setting that most share and the rest only lack is left out, unless it alone tells two apart."""
    counts = Counter(pair for work in works for pair in work)
    values = Counter(key for key, _ in counts)
    left_out: set[tuple[str, Param]] = set()
    for pair in sorted(counts, key=lambda pair: pair[0]):
        is_usual = values[pair[0]] == 1 and 2 * counts[pair] > len(works)
        if is_usual and len({work - left_out - {pair} for work in works}) == len(works):
            left_out.add(pair)
    return {key for key, _ in counts.keys() - left_out}


def in_brief(series: Series, telling: Distinctions, always: Collection[str] = _ALWAYS) -> Series:
    """The series with only the params worth showing in its name. It is not fit for comparing."""
    keys = {*always, *telling.get(series.benchmark, ())}
    return replace(series, params={key: value for key, value in series.params.items() if key in keys})
