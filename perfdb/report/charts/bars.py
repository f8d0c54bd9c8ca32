"""Bars and histograms as rows of text, in eighths of a cell."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from perfdb.report.charts.plot import Drawing, Span
from perfdb.safety.text import plain
from perfdb.terms.units import scale_for

_ACROSS, _UPWARD = " ▏▎▍▌▋▊▉█", " ▁▂▃▄▅▆▇█"
_LEAST_RANGE = 0.02
_LARGEST = 1e300


@dataclass(frozen=True, slots=True)
class Bar:
    name: str
    value: float | None
    caption: str
    ink: str = "accent"


@dataclass(frozen=True, slots=True)
class Heap:
    """The values of one side."""

    name: str
    caption: str
    values: Sequence[float]
    ink: str = "accent"


def draw_bars(bars: Sequence[Bar], width: int, height: int) -> Drawing:
    """From zero. A value that is missing, negative or not finite has its caption and no bar."""
    if not bars or height < 1:
        return Drawing([], [])
    shown = bars if len(bars) <= height else bars[: height - 1]
    sizes = [bar.value if bar.value and 0 < bar.value < math.inf else 0 for bar in shown]
    margin = min(max((cell_len(plain(bar.name)) for bar in shown), default=0), width // 3)
    room = max(1, width - margin - 3 - max((cell_len(plain(bar.caption)) for bar in shown), default=0))
    rows: list[list[Span]] = []
    for bar, size in zip(shown, sizes, strict=True):
        whole, part = divmod(max(1, round(size / max(sizes) * room * 8)) if size else 0, 8)
        body = "█" * whole + _ACROSS[part].strip()
        rows.append(
            [(_name(bar.name, margin), ""), (" │", "dim"), (body, bar.ink), (f" {plain(bar.caption)}", bar.ink)]
        )
        rows += [[(" " * margin + " │", "dim")]] * (2 * len(bars) <= height + 1 and len(rows) < 2 * len(bars) - 1)
    return Drawing(rows + [[(f"and {len(bars) - len(shown):,} more", "dim")]] * (len(shown) < len(bars)), [])


def draw_heaps(heaps: Sequence[Heap], unit: str, width: int, height: int) -> Drawing:
    """One histogram above another, on one axis. Each is scaled to its own tallest bin."""
    finite = [[min(max(v, -_LARGEST), _LARGEST) for v in heap.values if math.isfinite(v)] for heap in heaps]
    every = [value for values in finite for value in values]
    labels = [plain(text) for heap in heaps for text in (heap.name, heap.caption)]
    margin = min(max(map(cell_len, labels), default=0), width // 3)
    room, tall = width - margin - 2, min(12, (height - 2) // max(1, len(heaps)))
    if not every or room < 20 or tall < 1:
        return Drawing([], [])
    low, high = min(every), max(every)
    spare = max((high - low) / 20, (_LEAST_RANGE * abs(low + high) / 2 - (high - low)) / 2, 0 if low or high else 1)
    low, high = (max(0, low - spare) if low >= 0 else low - spare), max(high + spare, low + 1 / _LARGEST)
    rows: list[list[Span]] = []
    for heap, values in zip(heaps, finite, strict=True):
        bins = Counter(round((value - low) / (high - low) * (room - 1)) for value in values)
        most = max(bins.values(), default=1)
        eighths = [math.ceil(bins[x] / most * (tall * 8 - 2)) for x in range(room)]
        names = [""] * (tall - 2) + [heap.name, heap.caption]
        for level, name in zip(reversed(range(tall)), names, strict=False):
            body = "".join(_UPWARD[min(8, max(0, size - 8 * level))] for size in eighths)
            rows.append([(_name(name, margin), heap.ink), (" │", "dim"), (body, heap.ink)])
    foot, ticks = _axis(low, high, unit, room)
    return Drawing([*rows, [(" " * margin + " └" + foot, "dim")], [(" " * (margin + 2) + ticks, "dim")]], [])


def _name(name: str, width: int) -> str:
    name = plain(name)
    return set_cell_size(name, width - 1) + "…" if cell_len(name) > width else " " * (width - cell_len(name)) + name


def _axis(low: float, high: float, unit: str, room: int) -> tuple[str, str]:
    scale, foot, ticks = scale_for(unit, high, low), ["─"] * room, ""
    for x in (0, (room - 1) // 2, room - 1):
        label = plain(scale.show(low + (high - low) * (x / (room - 1))))
        start = min(max(0, x - len(label) // 2), room - len(label))
        if start >= len(ticks) + 2 * bool(ticks):
            foot[x], ticks = "┬", ticks.ljust(start) + label
    return "".join(foot), ticks
