"""Lays out `show`."""

import math
from collections.abc import Sequence

from perfdb.git import DIRTY, short_name
from perfdb.queries.browse.show import RunDetail
from perfdb.records import Origin, Result, Run
from perfdb.report.charts import Chart, Mark, Trace
from perfdb.report.sheet import Column, Row, Sheet, Table, TableCell, Toned, Value, Verbatim
from perfdb.safety.text import shorten
from perfdb.settings.context import ENV
from perfdb.terms.params import param_text
from perfdb.terms.times import show_time
from perfdb.terms.units import show_value

_MOST_IDS = 8
_MOST_POINTS = 1000
_LONGEST_LINE = 120
NO_COPY = "The database keeps no copy of this file."
FACT_COLUMNS = (Column("fact"), Column("value", shrinks=True), Column("from"))
_RESULTS = (
    Column("metric", shrinks=True),
    Column("value", numeric=True),
    Column("better", drop=3),
    Column("samples", numeric=True, drop=2),
    Column("line", numeric=True, drop=4),
    Column("printed as", drop=5),
)


def run_detail_sheet(detail: RunDetail) -> Sheet:
    """One run: its facts, its results, and the lines of its log that gave them."""
    run, source = detail.run, detail.source.source
    if run.failure is None and run.excluded:
        status = Toned(f"Run {run.id} stays out of verdicts ({run.excluded})", "doubt")
    elif run.failure is None:
        status = Toned(f"Run {run.id}: ok", "strong")
    else:
        status = Toned(f"Run {run.id} failed: {run.failure}", "bad")
    command, numbers = run.env.get("command"), sorted(detail.lines)
    quoted = Verbatim([_excerpt(detail.lines[number].strip()) for number in numbers], numbers)
    return [
        status,
        Table(FACT_COLUMNS, [fact for fact in run_facts(run) if fact[:2] != ["command", command]]),
        *([Verbatim([f"Command: {command}"])] if command else []),  # Kept whole, since it is there to be copied.
        "",
        results_table(detail),
        "",
        Toned(f"{source.path} ({source.format})", "strong"),
        quoted if detail.source.kept else NO_COPY,
        *map(str, source.warnings),
        *(f"Profile: {path}" for path in detail.profiles),
        *([_others_note(detail.others)] if detail.others else []),
    ]


def results_table(detail: RunDetail) -> Table[Result]:
    """A row for each of the run's results."""
    rows = [Row(_result_cells(one, detail.line_of(one)), one, (one.metric, one.unit)) for one in detail.run.results]
    return Table(_RESULTS, rows)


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


def _excerpt(line: str) -> str:
    """Shorten a long line. Of a row in perfdb's own format, keep the result and skip the facts before it."""
    _, *results = line.split('"metric":')
    if len(line) <= _LONGEST_LINE or len(results) != 1 or '"value":' not in results[0][:_LONGEST_LINE]:
        return shorten(line, 2 * _LONGEST_LINE)
    return f'{{… "metric":{results[0][:_LONGEST_LINE]}{"…" * (len(results[0]) > _LONGEST_LINE)}'


def _others_note(ids: Sequence[str]) -> Toned:
    shown = ", ".join(id[:8] for id in ids[:_MOST_IDS]) + ", …" * (len(ids) > _MOST_IDS)
    return Toned(f"This is one of {len(ids) + 1:,} runs behind these values. The others: {shown}", "doubt")


def run_facts(run: Run) -> list[list[str]]:
    """All that is known of a run, as rows of name, value and where it was learnt."""
    commit = run.commit and f"{short_name(run.commit)}{DIRTY * bool(run.dirty)} {run.commit.subject}".strip()
    context = {"benchmark": run.benchmark, "backend": run.backend, "hardware": run.hardware, "commit": commit}
    context |= {key: param_text(value) for key, value in run.params.items()}
    others = {"time": show_time(run.time), "excluded": run.excluded, "first read from": run.exported_from, **run.env}
    return [
        *([key, value, run.origins.get(key, Origin.FILE).value] for key, value in context.items() if value),
        *([key, value, run.origins.get(ENV + key, "")] for key, value in others.items() if value),
    ]


def _result_cells(result: Result, line: int | None) -> list[TableCell]:
    warmup = f" ({result.warmup} warm-up)" if result.warmup else ""
    return [
        result.metric,
        Value(result.value, show_value(result.value, result.unit)),
        result.better or "",
        Value(len(result.samples), f"{len(result.samples):,}{warmup}", "dim") if result.samples else "",
        str(line or ""),
        "(derived)" if result.derived else result.label,
    ]
