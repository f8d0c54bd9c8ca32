"""Draws bars and histograms as rows of text, in eighths of a cell."""

import math
from collections import Counter

from perfdb.report.charts import BarChart, Histograms
from perfdb.report.renderers.cells import fitted, text_width
from perfdb.report.renderers.plot import Drawing
from perfdb.report.sheet import Column, Toned
from perfdb.safety.text import plain
from perfdb.terms.units import scale_for

_NAMES, _AXIS = Column("", numeric=True, cut="end"), Toned(" │", "dim")
_ACROSS, _UPWARD = " ▏▎▍▌▋▊▉█", " ▁▂▃▄▅▆▇█"
_LEAST_RANGE = 0.02
_LARGEST = 1e300


def draw_bars(chart: BarChart, width: int, height: int) -> Drawing:
    """Draw as many bars as fit. A value that is missing, negative or not finite has its caption and no bar."""
    bars = chart.bars
    shown = bars if len(bars) <= height else bars[: max(0, height - 1)]
    sizes = [bar.value if bar.value and 0 < bar.value < math.inf else 0 for bar in shown]
    margin = min(max((text_width(plain(bar.name)) for bar in shown), default=0), width // 3)
    room = max(1, width - margin - 3 - max((text_width(plain(bar.caption)) for bar in shown), default=0))
    is_roomy = 2 * len(bars) <= height + 1
    rows: list[list[Toned]] = []
    for bar, size in zip(shown, sizes, strict=True):
        if rows and is_roomy:
            rows.append([Toned(" " * margin), _AXIS])
        whole, part = divmod(max(1, round(size / max(sizes) * room * 8)) if size else 0, 8)
        body = f"{'█' * whole}{_ACROSS[part].strip()} {plain(bar.caption)}"
        rows.append([Toned(fitted(bar.name, margin, _NAMES)), _AXIS, Toned(body, bar.ink)])
    if len(shown) < len(bars):
        rows.append([Toned(f"and {len(bars) - len(shown):,} more", "dim")])
    return Drawing(rows, [])


def draw_histograms(chart: Histograms, width: int, height: int) -> Drawing:
    """Draw the histograms on one axis, each scaled to its own tallest bin."""
    sides = chart.sides
    finite = [[min(max(v, -_LARGEST), _LARGEST) for v in side.values if math.isfinite(v)] for side in sides]
    every = [value for values in finite for value in values]
    labels = [plain(text) for side in sides for text in (side.name, side.caption)]
    margin = min(max(map(text_width, labels), default=0), width // 3)
    room, tall = width - margin - 2, min(12, (height - 2) // max(1, len(sides)))
    if not every or room < 20 or tall < 1:
        return Drawing([], [])
    low, high = _with_margins(min(every), max(every))
    rows: list[list[Toned]] = []
    for side, values in zip(sides, finite, strict=True):
        bins = Counter(round((value - low) / (high - low) * (room - 1)) for value in values)
        most = max(bins.values(), default=1)
        eighths = [math.ceil(bins[x] / most * (tall * 8 - 2)) for x in range(room)]
        names = [""] * (tall - 2) + [side.name, side.caption]
        for level, name in zip(reversed(range(tall)), names, strict=False):
            body = "".join(_UPWARD[min(8, max(0, size - 8 * level))] for size in eighths)
            rows.append([Toned(fitted(name, margin, _NAMES), side.ink), _AXIS, Toned(body, side.ink)])
    foot, ticks = _axis(low, high, chart.unit, room)
    return Drawing([*rows, [Toned(" " * margin + " └" + foot, "dim")], [Toned(" " * (margin + 2) + ticks, "dim")]], [])


def _with_margins(low: float, high: float) -> tuple[float, float]:
    """Widen the range, so that no bin touches an edge and slight noise does not fill the axis."""
    spare = max((high - low) / 20, (_LEAST_RANGE * abs(low + high) / 2 - (high - low)) / 2, 0 if low or high else 1)
    return (max(0, low - spare) if low >= 0 else low - spare), max(high + spare, low + 1 / _LARGEST)


def _axis(low: float, high: float, unit: str, room: int) -> tuple[str, str]:
    scale, foot, ticks = scale_for(unit, high, low), ["─"] * room, ""
    for x in (0, (room - 1) // 2, room - 1):
        label = plain(scale.show(low + (high - low) * (x / (room - 1))))
        start = min(max(0, x - len(label) // 2), room - len(label))
        if start >= len(ticks) + 2 * bool(ticks):
            foot[x], ticks = "┬", ticks.ljust(start) + label
    return "".join(foot), ticks
