"""The kinds of metric, and how small a change matters in each. A timing is noisy; an accuracy often repeats exactly."""

import re
from functools import lru_cache
from typing import Literal

from perfdb.records import Series

MetricKind = Literal["timing", "score", "loss", "amount"]
"""A time or a rate; a model's quality, as an evaluation gives it; its quality while it trains; anything else."""

QUALITY_FLOOR = 0.001
"""The smallest change that is reported in a score or a loss that varies from run to run."""
EXACT_FLOOR = 1e-6
"""The same for one that repeats exactly. Summing in another order changes less than this."""
AGREEMENTS_TO_BE_EXACT = 2
"""How often a score or a loss must have repeated to the last digit before a change in it is confirmed."""

_QUALITY = re.compile(
    r"accuracy|acc|top[15]|f1|match|map|miou|auc|bleu|rouge\w*|spearman|precision|recall|agreement|clip|"
    r"perplexity|bpc|mse|mae|rmse|wer|cer|fid"
)
_OF_THE_MACHINE = {"utilization", "usage", "mfu", "speedup", "efficiency", "overhead", "memory", "cpu", "gpu", "cache"}


def metric_kind(series: Series) -> MetricKind:
    """Tells the kind of a series from its metric's name and its unit."""
    return _kind(series.metric, series.unit, series.better is not None)


def is_quality(kind: MetricKind) -> bool:
    """Whether the metric says how good a model is, so that the state of the machine does not sway it."""
    return kind in ("score", "loss")


@lru_cache(maxsize=4096)
def _kind(metric: str, unit: str, has_direction: bool) -> MetricKind:
    if unit == "s" or unit.endswith("/s") or metric.startswith(("latency", "throughput")):
        return "timing"
    words = set(re.findall(r"[a-z0-9]+", metric.partition("[")[0].lower()))
    if unit not in ("", "%") or not has_direction or words & _OF_THE_MACHINE:
        return "amount"
    if "loss" in words:
        return "loss"
    if unit == "%" or any(map(_QUALITY.fullmatch, words)):
        return "loss" if "train" in words else "score"
    return "amount"
