"""Draws curves between two axes of values as rows of text."""

from itertools import chain

from perfdb.report.charts import Chart, Scatter, ScatterAxis, Trace
from perfdb.report.renderers.plot import Drawing, Span, axis_height, joined, line_rows, value_axis
from perfdb.report.sheet import Tone, Toned
from perfdb.safety.text import plain, shorten

_LINES_AROUND = 4
"""The title of each axis, the foot, and its labels."""
_CELLS_A_ROW = 3
"""The axis across is ruled like one that is this many times shorter, which leaves room for its labels."""


class _Ruler:
    """Places values along one axis."""

    def __init__(self, axis: ScatterAxis, values: list[float], cells: int, rows: int) -> None:
        self._chart = Chart((), (Trace(tuple(values)),), axis.unit, log=axis.log)
        scale, labels = value_axis(self._chart, rows)
        self._scale = scale
        self._stretch = (cells - 1) / (rows - 1)
        self.labels = {round((rows - 1 - row) * self._stretch): text for row, text in labels.items()}
        limit = axis_height(self._chart, axis.limit)
        self.limit = (
            round(self.place(axis.limit or 0)) if limit is not None and scale.low < limit < scale.high else None
        )

    def place(self, value: float) -> float:
        """In cells from the low end."""
        return self._scale.level(axis_height(self._chart, value) or 0) * self._stretch


def draw_scatter(
    chart: Scatter, width: int, height: int, cursor: int | None = None, *, braille: bool = True
) -> Drawing:
    """Draw the chart at this size, or nothing if there is no room. `cursor` counts the dots of all the lines."""
    dots = [(line, dot) for line in chart.lines for dot in line.dots]
    tall = height - _LINES_AROUND
    if tall < 3 or not dots:
        return Drawing([], [])
    up = _Ruler(chart.y, [dot.y for _, dot in dots], tall, tall)
    margin = max(map(len, up.labels.values()), default=0) + 2
    room = width - margin - 1
    if room < 20:
        return Drawing([], [])
    across = _Ruler(chart.x, [dot.x for _, dot in dots], room, room // _CELLS_A_ROW)

    canvas: list[list[Span]] = [[(" ", "")] * room for _ in range(tall)]
    _add_guides(canvas, across.limit, up.limit, "┆╌", "doubt")
    spots = [(round(across.place(dot.x)), round(up.place(dot.y))) for _, dot in dots]
    if cursor is not None:
        _add_guides(canvas, *spots[cursor], "┊┈", "dim")
    for line in chart.lines:
        curve = sorted((across.place(dot.x), up.place(dot.y)) for dot in line.dots if dot.joined)
        for y, text in enumerate(line_rows([curve], room, tall, braille=braille)):
            for x, letter in enumerate(text[:room]):
                canvas[y][x] = canvas[y][x] if letter in " \u2800" else (letter, line.ink)
    # Where dots meet, the one that matters most is drawn last.
    for place in sorted(range(len(dots)), key=lambda at: (at == cursor, dots[at][1].starred, not dots[at][1].muted)):
        (line, dot), (x, y) = dots[place], spots[place]
        canvas[-1 - y][x] = ("◆", "strong") if place == cursor else (line.marker, "dim" if dot.muted else line.ink)
        if dot.starred:
            canvas[-1 - y][x + 1 if x + 1 < room else x - 1] = ("*", "good")

    rows = [
        joined([(f"{up.labels.get(y, ''):>{margin - 2}} {'┤' if y in up.labels else '│'}", "dim"), *row])
        for y, row in zip(reversed(range(tall)), canvas, strict=True)
    ]
    foot, labels, unit = _foot(across.labels, room)
    top, bottom = f"↑ {_title(chart.y)}", f"{_title(chart.x, unit)} →"
    below = " " * (margin - 1) + f"└{foot}", " " * margin + labels, shorten(bottom, width).rjust(margin + room)
    lines = chain([[Toned(shorten(top, width), "dim")]], rows, ([Toned(text, "dim")] for text in below))
    return Drawing(list(lines), [margin + x for x, _ in spots], [tall - y for _, y in spots])


def _title(axis: ScatterAxis, unit: str = "") -> str:
    better = f", {axis.better} is better" if axis.better else ""
    return plain(axis.name) + f" in {unit}" * bool(unit) + better + ", log axis" * axis.log


def _add_guides(canvas: list[list[Span]], x: int | None, y: int | None, letters: str, tone: Tone) -> None:
    for row in canvas if x is not None else ():
        row[x or 0] = (letters[0], tone)
    if y is not None:
        canvas[-1 - y] = [(letters[1], tone)] * len(canvas[0])


def _foot(labels: dict[int, str], room: int) -> tuple[str, str, str]:
    """The axis across, as many of its labels as fit apart, and the unit that they share and so leave out."""
    units = {text.partition(" ")[2] for text in labels.values()}
    unit = units.pop() if len(units) == 1 else ""
    labels = {x: text.removesuffix(f" {unit}") for x, text in labels.items()}
    foot, line = ["─"] * room, ""
    for x, text in sorted(labels.items()):
        start = min(max(0, x - len(text) // 2), room - len(text))
        if start >= len(line) + 2 * bool(line):
            foot[x], line = "┬", line.ljust(start) + text
    return "".join(foot), line, unit
