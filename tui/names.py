"""Series, named for a screen that has little room."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from perfdb.records import Series
from perfdb.report.words import needs_backend, work_name

_ALWAYS_NAMED = ("precision", "batch_size")


def series_key(series: Series) -> Hashable:
    return series.benchmark, series.backend, tuple(series.params.items()), series.hardware, series.metric, series.unit


def row_names(series: Sequence[Series]) -> list[str]:
    """Without the params that a benchmark has in every row, which would crowd out those that tell rows apart."""
    params = defaultdict(list)
    for one in series:
        params[one.benchmark].append(set(one.params.items()))
    constant = {benchmark: set.intersection(*found) for benchmark, found in params.items()}
    backend = needs_backend(series)

    def name(one: Series) -> str:
        kept = {k: v for k, v in one.params.items() if k in _ALWAYS_NAMED or (k, v) not in constant[one.benchmark]}
        return work_name(replace(one, params=kept), backend=backend)

    return list(map(name, series))


def metric_title(series: Series) -> str:
    """`latency, lower is better`."""
    return f"{series.metric}, {series.better} is better" if series.better else series.metric


def work_title(series: Series) -> str:
    """`H100 · bert-large fp16 b8 · torch`."""
    return " · ".join(filter(None, (series.hardware or "unknown hardware", work_name(series), series.backend)))
