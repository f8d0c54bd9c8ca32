"""Lays out a result's samples as a chart."""

import math
from collections.abc import Sequence

from perfdb.records import Result
from perfdb.report.charts import Chart, Mark, Trace

_MOST_POINTS = 1000


def sample_curve(result: Result) -> tuple[Chart, Sequence[int]]:
    """The chart, with warm-up dim and the stored value as a level line; and the sample behind each of its points."""
    samples, kept = result.samples, thinned(result.samples)
    labels = tuple(f"{result.steps[i]:,.10g}" if result.steps else f"{i + 1:,}" for i in kept)
    warm = Trace(tuple(samples[i] if i < result.warmup else None for i in kept), "∘", "dim")
    timed = Trace(tuple(None if i < result.warmup else samples[i] for i in kept))
    marks = tuple(Mark(place, "?", "doubt") for place, i in enumerate(kept) if not math.isfinite(samples[i]))
    return Chart(labels, (warm, timed), result.unit, marks, level=result.value), kept


def thinned(samples: Sequence[float]) -> Sequence[int]:
    """Pick about a thousand samples to draw: each stretch's least and greatest, and one that is not finite."""
    if len(samples) <= _MOST_POINTS:
        return range(len(samples))
    kept, length = {0, len(samples) - 1}, math.ceil(2 * len(samples) / _MOST_POINTS)
    for start in range(0, len(samples), length):
        stretch = finite = list(samples[start : start + length])
        if not math.isfinite(sum(stretch)):
            finite = list(filter(math.isfinite, stretch))
            kept.add(next((i for i, value in enumerate(stretch, start) if not math.isfinite(value)), start))
        kept.update(start + stretch.index(pick(finite)) for pick in (min, max) if finite)
    return sorted(kept)
