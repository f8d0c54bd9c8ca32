"""What a run set out to measure: its main figure, and the metrics that it only printed in passing."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from perfdb.records import Series
from perfdb.stats.kinds import metric_kind
from perfdb.terms.filters import Term
from perfdb.terms.metrics import measure_of

_KINDS = ("timing", "score", "amount", "loss")
_SPEEDS = ("throughput", "latency")
_AROUND_THE_WORK = re.compile(
    r"(?:^|[_\[])(?:load|compile|build|setup|startup|init|warmup|overhead|data|val|test|min|max)(?:$|[_\[\]])"
    r"|\[first\]|^time_to_(?:target|best_model)$"
)
"""Timings of what comes before or after the work, and extremes, which are one sample each."""
_WHOLE_JOB = ("time", "runtime", "duration", "total_time", "elapsed_time")
_EVALUATING = ("infer", "eval")
_FROM_THE_LOSS = re.compile(r"perplexity|bpc")


def work_key(series: Series) -> object:
    """What all the metrics of one run have in common."""
    return series.benchmark, series.backend, series.hardware, *series.params.items()


def figure_order(series: Series) -> tuple[object, ...]:
    """Sorts the metrics of one run, with its main figure first.

    That is a speed if the run has one, else a score, else an amount such as memory, else a loss. Among these it is
    one with a known direction and the plainest name, with throughput before latency.
    """
    metric, measure = series.metric, measure_of(series.metric)
    speed = _SPEEDS.index(measure) if measure in _SPEEDS else len(_SPEEDS)
    kind = _KINDS.index(metric_kind(series))
    is_cpu_time = measure == "cpu_time"
    name = "[" in metric, speed, is_cpu_time, len(metric), metric
    return series.better is None, _is_around_the_work(series), kind, *name, series.unit == "batches/s", series.unit


def main_figures(among: Iterable[Series]) -> set[Series]:
    """The main figure of each workload."""
    return {metrics[0] for metrics in _by_workload(among)}


def incidental(among: Iterable[Series], naming: Collection[Term] = ()) -> set[Series]:
    """The series that a timing run printed in passing, unless one of the filter terms in `naming` asks for them.

    These are its losses, the times around the work itself, and what has no direction. Scores, memory and every other
    speed always count.
    """
    found = set()
    for main, *others in _by_workload(among):
        if main.better and metric_kind(main) == "timing":
            names = {series.metric for series in others}
            found |= {series for series in others if _is_in_passing(series, main, names)}
    return {series for series in found if not any(_names(term, series) for term in naming)}


def _by_workload(among: Iterable[Series]) -> list[list[Series]]:
    groups = defaultdict(list)
    for series in among:
        groups[work_key(series)].append(series)
    return [sorted(group, key=figure_order) if len(group) > 1 else group for group in groups.values()]


def _is_around_the_work(series: Series) -> bool:
    return metric_kind(series) == "timing" and bool(_AROUND_THE_WORK.search(series.metric))


def _is_in_passing(series: Series, main: Series, siblings: set[str]) -> bool:
    kind = metric_kind(series)
    if series.better is None:
        return bool(series.metric)
    if kind == "timing":
        is_length_of_job = measure_of(series.metric) in _WHOLE_JOB and measure_of(main.metric) in _SPEEDS
        return is_length_of_job or (_is_around_the_work(series) and not _is_around_the_work(main))
    # The loss of a finished model is a score. That of a few training steps is chance, and so is its perplexity.
    if series.params.get("mode") in _EVALUATING:
        return False
    as_loss = _FROM_THE_LOSS.sub("loss", series.metric)
    return "loss" in as_loss and (kind == "loss" or as_loss in siblings - {series.metric})


def _names(term: Term, series: Series) -> bool:
    return term.key in ("metric", None) and not term.negated and term.accepts(series.metric)
