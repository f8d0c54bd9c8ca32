"""`matrix`, laid out: devices across where they fit, and else down the side."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, repeat

from perfdb.git import short_name
from perfdb.queries.matrix.pivot import Cell, Device, Matrix, MatrixRow
from perfdb.queries.series.distinctions import distinctions, in_brief
from perfdb.records import Params
from perfdb.report.renderers.narrow import wrapped
from perfdb.report.sheet import Column, Sheet, Table, Toned, toned
from perfdb.report.words import work_name
from perfdb.safety.text import shorten
from perfdb.terms.params import show_params
from perfdb.terms.units import Scale, scale_for

_GAPS = {
    "not run": Toned("· ", "dim"),
    "failed": Toned("! failed ", "bad"),
    "ruled out": Toned("- ruled out ", "doubt"),
    "not measured": Toned("? not measured ", "doubt"),
}
_MOST_DEVICES_ACROSS = 6
_WIDEST_NAME = 40
_WIDEST_HEADING = 24
_WIDEST_CHOICE = 20
_NARROWEST_CHOICE = 14
_PIPE_WIDTH = 160
_A_SCREEN = 30

Grid = list[list[str | Toned]]
Blocks = list[str | Toned | Table]


def matrix_sheet(matrix: Matrix, width: int | None = None) -> Sheet:
    """One table if it fits either way round; else one for each benchmark, with only the devices that ran it."""
    if not matrix.rows:
        return list(matrix.notes)
    units = {row_scale(row).label for row in matrix.rows}
    unit, width = units.pop() if len(units) == 1 else None, width or _PIPE_WIDTH
    blocks = _section(matrix, matrix.rows, unit, width)
    if _table_count(blocks) > 1:
        by_benchmark = groupby(matrix.rows, key=lambda row: row.work.benchmark)
        sections = [_section(matrix, list(rows), unit, width) for _, rows in by_benchmark]
        blocks = [*(block for section in sections for block in ("", *section)), ""]
    title = wrapped([Toned(matrix_title(matrix, unit), "strong")], width)
    notes = wrapped((Toned(note, "doubt") for note in matrix.notes), width)
    if len(matrix.rows) > _A_SCREEN:
        return [*title, *notes, *blocks, *_legend(matrix), *notes]
    return [*title, *blocks, *_legend(matrix), *notes]


def _section(matrix: Matrix, rows: Sequence[MatrixRow], unit: str | None, width: int) -> Blocks:
    shared, names = row_names(rows)
    labels = [row_scale(row).label for row in rows]
    if len(set(labels)) > 1 or (unit is None and not shared):
        names = [f"{name} ({label})".strip() if label else name for name, label in zip(names, labels, strict=True)]
    elif unit is None and labels[0]:
        shared += f", in {labels[0]}"
    names, heading = (
        [name or ("(none)" if len(rows) > 1 else matrix.metric) for name in names],
        [Toned(shared, "strong")] * bool(shared),
    )
    ran = [at for at in range(len(matrix.devices)) if any(row.cells[at].state != "not run" for row in rows)]
    devices = [matrix.devices[at].name or "unknown" for at in ran]
    scaled = [list(zip([row.cells[at] for at in ran], repeat(row_scale(row)))) for row in rows]
    by_device, by_row = [_column(cells) for cells in zip(*scaled, strict=True)], [_column(cells) for cells in scaled]
    if len(rows) == len(matrix.rows) and sum(any(cell.ratio for cell in row.cells) for row in rows) > 1:
        names.append("geometric mean")
        by_row.append([_mean_text(matrix.devices[at], len(rows)) for at in ran])
        by_device = [[*column, mean] for column, mean in zip(by_device, by_row[-1], strict=True)]
    upright: Blocks = list(_tables("params" if shared else "benchmark", names, devices, by_device, width))
    if _table_count(upright) == 1 and len(rows) > 1 and len(devices) <= max(len(rows), _MOST_DEVICES_ACROSS):
        return [*heading, *upright]
    best = min(_on_its_side(names, devices, by_row, width), upright, key=_table_count)
    filled = sum(cell.state != "not run" for row in rows for cell in row.cells)
    is_sparse = filled < len(rows) * max(2, len(devices) / 3)
    long_choice = any(len(show_params(cell.chosen or {})) > _WIDEST_CHOICE for cell, _ in scaled[0])
    if shared and ((is_sparse and _table_count(best) > 1) or (len(rows) == 1 and long_choice)):
        best = [_as_list(names, devices, scaled, width)]
    return [*heading, *best]


def _table_count(blocks: Blocks) -> int:
    return sum(isinstance(block, Table) for block in blocks)


def _as_list(
    names: Sequence[str], devices: Sequence[str], scaled: Sequence[Sequence[tuple[Cell, Scale]]], width: int
) -> Table:
    """Where few rows are on the same devices, a grid would be all gaps. Each row's devices come best first."""
    present = [
        (name, device, cell, scale)
        for name, row in zip(names, scaled, strict=False)
        for device, (cell, scale) in sorted(zip(devices, row, strict=True), key=lambda pair: _behind(pair[1][0], row))
        if cell.state != "not run"
    ]
    texts = _column([(replace(cell, chosen=None), scale) for _, _, cell, scale in present])
    taken = max(*map(len, names), 2 + max(map(len, devices))) + max(len(toned(text).text) for text in texts) + 4
    room = max(width - taken, _NARROWEST_CHOICE)
    lines = [
        (name, device, text, Toned(shorten(" ".join(map(str, (cell.chosen or {}).values())), room), "dim"))
        for (name, device, cell, _), text in zip(present, texts, strict=True)
    ]
    columns = Column("hardware", shrinks=True), Column("value", numeric=True), Column("best with", shrinks=True)
    if len(scaled) == 1:
        return Table(columns, [line[1:] for line in lines])
    if len(lines) < 2 * len(scaled):
        return Table((Column("params", shrinks=True), *columns), lines)
    rows: Grid = []
    for name, own in groupby(lines, key=lambda line: line[0]):
        rows += [[Toned(name, "strong"), "", ""], *([f"  {device}", *rest] for _, device, *rest in own)]
    return Table(columns, rows)


def _behind(cell: Cell, row: Sequence[tuple[Cell, Scale]]) -> float:
    top = next((one.value for one, _ in row if one.best), None)
    return math.inf if cell.value is None or top is None else abs(cell.value - top)


def matrix_title(matrix: Matrix, unit: str | None = None) -> str:
    metric = f"{matrix.metric} in {unit}" if unit else matrix.metric
    parts = [f"{metric}, {matrix.better} is better" if matrix.better else metric]
    parts += [f"at {short_name(matrix.commit)}"] * bool(matrix.commit)
    parts += [f"best over {', '.join(matrix.best)}"] * bool(matrix.best)
    return " · ".join([*parts, *matrix.constraints])


def row_scale(row: MatrixRow) -> Scale:
    return scale_for(row.work.unit, *(cell.value or 0 for cell in row.cells))


def row_names(rows: Sequence[MatrixRow]) -> tuple[str, list[str]]:
    """What every row shares, if they are of one benchmark; and what tells each from the others."""
    works = [row.work for row in rows]
    telling = distinctions(works)
    if len({work.benchmark for work in works}) > 1:
        return "", [work_name(in_brief(work, telling), backend=True) for work in works]
    own = [replace(in_brief(work, telling, always=()), benchmark="") for work in works]
    varying = telling.get(works[0].benchmark, ())
    shared = replace(works[0], params={key: value for key, value in works[0].params.items() if key not in varying})
    return work_name(shared), [work_name(work, backend=True) for work in own]


def cell_text(cell: Cell, scale: Scale, widths: tuple[int, int] = (0, 0)) -> Toned:
    """`b64 12,040 2.31×*`: what `best` chose, the value, its ratio, and marks for the best and for an older commit.

    The value and the ratio are padded to `widths`, so that they line up down a column.
    """
    if cell.value is None:
        return _GAPS[cell.state]
    chosen = _choice(cell.chosen or {})
    parts = [chosen, scale.number(cell.value).rjust(widths[0] * bool(chosen)), show_ratio(cell.ratio).rjust(widths[1])]
    text = "○ " * (cell.state == "older") + " ".join(filter(None, parts)) + ("*" if cell.best else " ")
    return Toned(text, "good" if cell.best else "dim" if cell.state == "older" else "")


def _choice(chosen: Params) -> str:
    """The title names the keys, so long values go without them."""
    text = show_params(chosen)
    return text if len(text) <= _WIDEST_CHOICE else shorten(" ".join(map(str, chosen.values())), _WIDEST_CHOICE)


def show_ratio(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.2g}×" if not 0.1 <= ratio < 1e5 else f"{ratio:,.{(ratio < 9.995) + (ratio < 99.95)}f}×"


def _column(cells: Sequence[tuple[Cell, Scale]]) -> list[str | Toned]:
    widths = (
        max(len(scale.number(cell.value or 0)) for cell, scale in cells),
        max(len(show_ratio(cell.ratio)) for cell, _ in cells),
    )
    return [cell_text(cell, scale, widths) for cell, scale in cells]


def _mean_text(device: Device, rows: int) -> str:
    share = f"({device.matched} of {rows}) " if device.matched < rows else ""
    return f"{share}{show_ratio(device.ratio)} " if device.ratio else ""


def _on_its_side(names: Sequence[str], devices: Sequence[str], columns: Grid, width: int) -> Blocks:
    """A name too long to head a column is given a number, and spelled out above."""
    if len(names) == 1 or max(map(len, names)) <= _WIDEST_HEADING:
        return list(_tables("hardware", devices, names, columns, width))
    headings = [f"({number}) {shorten(name.split()[0], 14)}" for number, name in enumerate(names, 1)]
    return [
        *(f"({number}) {name}" for number, name in enumerate(names, 1)),
        "",
        *_tables("hardware", devices, headings, columns, width),
    ]


def _tables(corner: str, side: Sequence[str], top: Sequence[str], columns: Grid, width: int) -> Iterator[str | Table]:
    margin = min(max(map(len, (corner, *side))), _WIDEST_NAME)
    groups: list[list[int]] = [[]]
    used = margin
    for place, heading in enumerate(top):
        room = 2 + max(len(heading), *(len(toned(cell).text) for cell in columns[place]))
        if groups[-1] and used + room > width:
            groups.append([])
            used = margin
        groups[-1].append(place)
        used += room
    for number, group in enumerate(groups):
        heads = [Column(corner, shrinks=True), *(Column(top[place], numeric=True) for place in group)]
        rows: Grid = [[name, *(columns[place][at] for place in group)] for at, name in enumerate(side)]
        yield from [""] * bool(number)
        filled = [row for row in rows if any(cell not in ("", _GAPS["not run"]) for cell in row[1:])]
        yield Table(heads, filled)


def _legend(matrix: Matrix) -> list[Toned]:
    cells = [cell for row in matrix.rows for cell in row.cells]
    states = {cell.state for cell in cells}
    meanings = {
        f"× against {matrix.baseline or 'unknown'}": any(cell.ratio for cell in cells),
        "* best": any(cell.best for cell in cells),
        "○ older commit": "older" in states,
        "· not run": "not run" in states,
        "- breaks a constraint": "ruled out" in states,
        "? lacks a constraint's metric": "not measured" in states,
    }
    others = [metric for metric in matrix.metrics if metric != matrix.metric]
    lines = ["   ".join(meaning for meaning, applies in meanings.items() if applies)]
    lines += [f"--metric picks another: {', '.join(others[:3])}{', ...' * (len(others) > 3)}"] * bool(others)
    return [Toned(line, "dim") for line in lines if line]
