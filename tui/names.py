"""Series, named for a screen that has little room."""

import re
from collections.abc import Sequence

from perfdb.queries.series.distinctions import Distinctions, distinctions
from perfdb.records import Series
from perfdb.report.words import metric_title, needs_backend, work_name
from perfdb.terms.params import show_params

_ALWAYS_NAMED = ("precision", "batch_size")


def row_names(series: Sequence[Series], telling: Distinctions | None = None) -> list[str]:
    """Without the params that a benchmark has in every row, which would crowd out those that tell rows apart."""
    telling = distinctions(series) if telling is None else telling
    backend = len({one.backend for one in series}) > 1 and needs_backend(series)
    known: dict[object, str] = {}

    def name(one: Series) -> str:
        if (key := (one.benchmark, one.backend, *one.params.items())) not in known:
            kept = {k: v for k, v in one.params.items() if k in _ALWAYS_NAMED or k in telling.get(one.benchmark, ())}
            known[key] = " ".join(filter(None, (one.benchmark, one.backend * backend, show_params(kept))))
        return known[key]

    return list(map(name, series))


def work_title(series: Series) -> str:
    """`bert-large fp16 b8 · H100 · torch`."""
    return " · ".join(filter(None, (work_name(series), series.hardware or "unknown hardware", series.backend)))


def caption(series: Series) -> list[tuple[str, str]]:
    """The work comes last, since its params can run off the line."""
    return [
        (metric_title(series), "strong"),
        (series.hardware or "unknown hardware", ""),
        (work_name(series, backend=True), ""),
    ]


def brief_unit(label: str) -> str:
    """`samples/s` as `/s`. A unit with a prefix, such as `GB/s`, stays whole."""
    return "/s" if re.fullmatch(r"[a-z]{4,}/s", label) else label
