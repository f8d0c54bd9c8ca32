"""`matrix --across`, laid out."""

from collections import defaultdict
from collections.abc import Sequence

from perfdb.git import short_name
from perfdb.queries.matrix.scaling import Curve, Rung, Scaling
from perfdb.queries.series.distinctions import distinctions, in_brief
from perfdb.report.charts.plot import Chart, Mark, Trace, draw
from perfdb.report.sheet import Column, Sheet, Table, Toned, Verbatim
from perfdb.report.words import device_word, needs_backend
from perfdb.terms.params import show_params
from perfdb.terms.units import scale_for, show_change

MARKERS = "•×+◇△□"
_MOST_CHARTS = 4
_CHART_HEIGHT = 14
_WIDEST_CHART = 100


def scaling_sheet(scaling: Scaling, chart_width: int | None = None) -> Sheet:
    """A chart and a table for each benchmark. Curves share a chart only if they share a metric and a unit."""
    sheet: list[str | Toned | Table | Verbatim] = []
    for number, curves in enumerate(curve_groups(scaling)):
        work = curves[0].work
        parts = [work.benchmark, f"{work.metric or 'latency'} by {scaling.across}"]
        parts += [f"at {short_name(scaling.commit)}"] * bool(scaling.commit)
        sheet += [*[""] * bool(number), Toned(" · ".join([*parts, *scaling.constraints]), "strong")]
        drawn = bool(chart_width and work.metric and number < _MOST_CHARTS and len(curves[0].rungs) > 1)
        if chart_width and drawn:
            drawing = draw(scaling_chart(curves), min(chart_width, _WIDEST_CHART), _CHART_HEIGHT)
            sheet.append(Verbatim([*drawing.lines(), ""]))
        sheet.append(_table(scaling.across, curves, MARKERS if drawn else ""))
    return [*sheet, *scaling.notes]


def curve_groups(scaling: Scaling) -> list[list[Curve]]:
    """Those that may be drawn together."""
    groups = defaultdict(list)
    for curve in scaling.curves:
        groups[curve.work.benchmark, curve.work.metric, curve.work.unit].append(curve)
    return list(groups.values())


def scaling_chart(curves: Sequence[Curve]) -> Chart:
    """The first few curves, each with its own marker. `!` stands at the first size that ran out of memory."""
    drawn = curves[: len(MARKERS)]
    sizes = sorted({rung.size for curve in drawn for rung in curve.rungs})
    traces = []
    for curve, marker in zip(drawn, MARKERS, strict=False):
        speeds = {rung.size: rung.throughput for rung in curve.rungs}
        traces.append(Trace(tuple(map(speeds.get, sizes)), marker))
    marks = tuple(Mark(sizes.index(curve.out_of_memory), "!", "bad") for curve in drawn if curve.out_of_memory)
    return Chart(tuple(f"{size:g}" for size in sizes), tuple(traces), curves[0].work.unit, marks, from_zero=True)


def curve_names(curves: Sequence[Curve]) -> list[str]:
    """`H100 fp16`."""
    backend = needs_backend([curve.work for curve in curves])
    telling = distinctions(curve.work for curve in curves)
    works = [in_brief(curve.work, telling) for curve in curves]
    return [" ".join(filter(None, (device_word(one), one.backend * backend, show_params(one.params)))) for one in works]


def rung_note(curve: Curve, rung: Rung) -> Toned:
    if rung.failure:
        return Toned(f"! {'out of memory' if rung.size == curve.out_of_memory else rung.failure}", "bad")
    is_best = rung.size == curve.best and len(curve.rungs) > 1
    marks = ["* best"] * is_best + ["- ruled out" if rung.standing.checked else "? not measured"] * (not rung.allowed)
    marks += [f"○ at {short_name(rung.standing.point.commit)}"] * rung.older
    return Toned(" ".join(marks), "good" if is_best else "dim")


def _table(across: str, curves: Sequence[Curve], markers: str) -> Table:
    rungs = [rung for curve in curves for rung in curve.rungs]
    speed = scale_for(curves[0].work.unit, *(rung.throughput or 0 for rung in rungs))
    latency = scale_for("s", *(rung.latency or 0 for rung in rungs))
    latencies = {curve.latency_metric for curve in curves} - {""}
    columns = (
        Column("hardware", shrinks=True),
        Column("batch" if across == "batch_size" else across, numeric=True),
        Column(speed.label or curves[0].work.metric, numeric=True),
        Column("per doubling", numeric=True),
        Column(min(latencies) if len(latencies) == 1 else "latency", numeric=True),
        Column("as" if len(latencies) > 1 else ""),
        Column("note", shrinks=True),
    )
    rows: list[list[str | Toned]] = [
        [
            "" if place else f"{markers[number : number + 1]} {name}".strip(),
            f"{rung.size:g}",
            "" if rung.throughput is None else speed.number(rung.throughput),
            show_change(rung.gain),
            "" if rung.latency is None else latency.show(rung.latency),
            curve.latency_metric * (len(latencies) > 1),
            rung_note(curve, rung),
        ]
        for number, (curve, name) in enumerate(zip(curves, curve_names(curves), strict=True))
        for place, rung in enumerate(curve.rungs)
    ]
    return Table(columns, rows)
