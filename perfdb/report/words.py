"""How series, verdicts and trends are written, alike on the command line and in the dashboard."""

import math
from collections import Counter
from collections.abc import Collection, Sequence

from perfdb.records import Series
from perfdb.report.sheet import Tone, Toned
from perfdb.stored import Workload
from perfdb.terms.params import show_params

_VERDICTS: dict[str, tuple[str, Tone]] = {
    "worse": ("✗", "bad"),
    "failed": ("!", "bad"),
    "missing": ("-", "doubt"),
    "changed": ("~", "doubt"),
    "unsure": ("?", "dim"),
    "better": ("✓", "good"),
    "added": ("+", "dim"),
    "same": ("=", "dim"),
}
_BARS = "▁▂▃▄▅▆▇█"
_LEAST_TREND_RANGE = 0.08
"""A sparkline spans at least this share of its level, so that ordinary noise does not look like a cliff."""


def verdict_word(verdict: str, *, suspect: bool = False) -> Toned:
    symbol, tone = _VERDICTS[verdict]
    return Toned(f"{symbol} {verdict}{'?' * suspect}", "doubt" if suspect and verdict == "worse" else tone)


def work_name(series: Series | Workload, *, backend: bool = False) -> str:
    """`bert-large fp16 b8`."""
    return " ".join(filter(None, (series.benchmark, series.backend * backend, show_params(series.params))))


def needing_backend(series: Collection[Series]) -> set[str]:
    """The benchmarks of which two series would read alike without their backends."""
    named = {(one.benchmark, tuple(one.params.items()), one.hardware, one.backend) for one in series}
    return {name[0] for name, backends in Counter(name[:3] for name in named).items() if backends > 1}


def needs_backend(series: Collection[Series]) -> bool:
    return bool(needing_backend(series))


def device_word(series: Series | Workload) -> str:
    return series.hardware or "unknown"


def metric_title(series: Series) -> str:
    """`latency, lower is better`."""
    return f"{series.metric}, {series.better} is better" if series.better else series.metric


def series_title(series: Series) -> str:
    """`bert-large fp16 b8 · H100 · latency, lower is better`."""
    metric = metric_title(series)
    return " · ".join(filter(None, (work_name(series), series.backend, series.hardware or "unknown hardware", metric)))


def show_spread(spread: float | None) -> str:
    return "" if spread is None else f"±{spread:.1%}" if spread < 0.1 else f"±{spread:.0%}"


def sparkline(values: Sequence[float | None]) -> str:
    """A failure is `!`, and a value that is not finite `·`."""
    finite = [value / 4 for value in values if value is not None and math.isfinite(value)]  # Quarters cannot overflow.
    low, high = min(finite, default=0), max(finite, default=0)
    middle, span = (low + high) / 2, max(high - low, _LEAST_TREND_RANGE * abs(low + high) / 2) or 1

    def bar(value: float | None) -> str:
        if value is None or not math.isfinite(value):
            return "!" if value is None else "·"
        return _BARS[min(7, max(0, int(((value / 4 - middle) / span + 0.5) * 7.999)))]

    return "".join(map(bar, values))
