"""Turns a chart into the plain data that its Vega spec draws. Text from a log is data, never an expression."""

import math
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from perfdb.report.charts import BarChart, Chart, Scatter, ScatterAxis
from perfdb.report.sheet import Tone, one_line
from perfdb.safety.text import plain, shorten
from perfdb.terms.units import scale_for, show_value

AnyChart: TypeAlias = Chart | Scatter | BarChart
ChartData: TypeAlias = dict[str, Any]
Tick: TypeAlias = tuple[str, str, str]
"""A place on the axis of a line chart: its label, date and subject."""

_LEAST_RANGE = 0.1
"""An axis spans at least this share of its level, so that ordinary noise does not look like a cliff."""
_LARGEST = 1e300
_DRIFTS = ("↗", "↘")
_LONGEST_LABEL, _LONGEST_NAME, _LONGEST_SUBJECT = 14, 64, 100
_MOST_LABELLED_DOTS = 16


def chart_data(chart: AnyChart) -> ChartData:
    """All that the spec named by its `kind` needs."""
    if isinstance(chart, Chart):
        return line_data(chart) | {"ticks": ticks_of(chart)}
    return _scatter_data(chart) if isinstance(chart, Scatter) else _bar_data(chart)


def ticks_of(chart: Chart) -> list[Tick]:
    """The axis of a line chart, which many charts of one page have in common."""
    return [
        (shorten(plain(label), _LONGEST_LABEL), date, shorten(plain(subject), _LONGEST_SUBJECT))
        for label, date, subject in zip_longest(chart.labels, chart.dates, chart.subjects, fillvalue="")
    ]


def line_data(chart: Chart) -> ChartData:
    """A line chart's data, but for its ticks. Until a reader points at it, it tells of the point of its last mark."""
    values = np.array([trace.values for trace in chart.traces], np.float64)
    values[~np.isfinite(values)] = np.nan
    sizes = np.abs(values[np.abs(values) > 0])
    scale = scale_for(chart.unit, sizes.min() if sizes.size else 0)
    values = _as_printed(np.clip(values / scale.factor, -_LARGEST, _LARGEST))
    known = values[~np.isnan(values)]
    ends = [float(known.min()), float(known.max())] if known.size else []
    level = None if chart.level is None else chart.level / scale.factor
    captioned = sorted(mark.index for mark in chart.marks if mark.caption)
    return {
        "kind": "lines" if chart.legend() else "line",
        "unit": plain(scale.label),
        "domain": _domain([*ends, *[0.0] * chart.from_zero, *filter(None, [level])]),
        "level": level,
        "focus": chart.marks[-1].index if chart.marks else len(chart.labels) - 1,
        "lines": [
            {"number": number, "name": _name(trace.name), "ink": _ink(trace.ink), "values": row}
            for number, (trace, row) in enumerate(zip(chart.traces, values.tolist(), strict=True))
        ],
        "marks": [
            {
                "at": mark.index,
                "symbol": mark.symbol,
                "ink": _ink(mark.tone),
                "caption": plain(mark.caption),
                "when": "drift up to" if mark.symbol in _DRIFTS else "at",
                "gap": min((abs(at - mark.index) for at in captioned if at != mark.index), default=len(chart.labels)),
            }
            for mark in chart.marks
        ],
    }


def _as_printed(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """With the digits that a table shows, which is a third of the bytes."""
    with np.errstate(divide="ignore"):
        power = 10 ** np.clip(3 - np.floor(np.log10(np.abs(values))), 0, 300)
    return np.asarray(np.round(values * power) / power)


def _domain(values: Sequence[float]) -> list[float]:
    """The range of an axis, with a margin. It goes below zero only if a value does."""
    low, high = min(values, default=0), max(values, default=0)
    spare = max((high - low) / 12, (_LEAST_RANGE * abs(low + high) / 2 - (high - low)) / 2) or 1
    return [max(low - spare, 0) if low >= 0 else low - spare, high + spare]


def _scatter_data(chart: Scatter) -> ChartData:
    dots = [dot for line in chart.lines for dot in line.dots]
    across, x = _value_axis(chart.x, [dot.x for dot in dots])
    upward, y = _value_axis(chart.y, [dot.y for dot in dots])
    is_lettered = len({line.ink for line in chart.lines}) < len(chart.lines)
    places = zip(x, y, strict=True)
    lines: list[ChartData] = []
    for line in chart.lines:
        own = []
        for dot, (left, height) in zip(line.dots, places, strict=False):
            figures = (
                f"{axis.name} {show_value(value, axis.unit)}" for axis, value in ((chart.x, dot.x), (chart.y, dot.y))
            )
            said = plain(one_line([_name(line.name), dot.label, *figures]))
            label = _name(dot.label) if len(dots) <= _MOST_LABELLED_DOTS else ""
            own.append(dot._asdict() | {"x": left, "y": height, "label": label, "readout": said})
        name = f"{line.marker}: " * is_lettered + _name(line.name) if line.marker.isalpha() else "other setups"
        lines.append({"number": len(lines), "name": name, "letter": line.marker, "ink": _ink(line.ink), "dots": own})
    return {"kind": "scatter", "x": across, "y": upward, "lines": lines, "lettered": is_lettered}


def _value_axis(axis: ScatterAxis, values: Sequence[float]) -> tuple[ChartData, list[float]]:
    """An axis, and each value's place on it. Logarithms are taken here, since data cannot set a Vega scale's type."""
    scale = scale_for(axis.unit, *values)

    def place(value: float) -> float:
        shown = min(max(value / scale.factor, -_LARGEST), _LARGEST)
        return math.log10(shown) if axis.log else shown

    places = [place(value) for value in values]
    low, high = min(places), max(places)
    domain = [low - (high - low) / 20, high + (high - low) / 20] if axis.log else _domain(places)
    multiples = (1, 2, 5) if high - low < 3 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1) if axis.log else ()
    title = (f"{axis.name} in {scale.label}" if scale.label else axis.name) + " (log)" * axis.log
    return {
        "title": plain(f"{title}, {axis.better} is better" if axis.better else title),
        "domain": domain,
        "log": axis.log,
        "ticks": [power + math.log10(multiple) for power in powers for multiple in multiples] or None,
        "limit": place(axis.limit) if axis.limit and min(values) <= axis.limit <= max(values) else None,
    }, places


def _bar_data(chart: BarChart) -> ChartData:
    sizes = [bar.value if bar.value and abs(bar.value) < _LARGEST else 0 for bar in chart.bars]
    bars = [
        {"at": at, "name": _name(bar.name), "value": size, "caption": plain(bar.caption), "ink": _ink(bar.ink)}
        for at, (bar, size) in enumerate(zip(chart.bars, sizes, strict=True))
    ]
    return {"kind": "bars", "bars": bars, "domain": [min(0, *sizes), max(0, *sizes) if any(sizes) else 1]}


def _name(text: str) -> str:
    return shorten(plain(text), _LONGEST_NAME)


def _ink(tone: Tone) -> str:
    return "text" if tone in ("", "strong") else tone
