"""`matrix`, laid out: devices across where they fit, and else down the side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from perfdb.git import short_name
from perfdb.params import show_params
from perfdb.queries.distinctions import distinctions, in_brief
from perfdb.queries.matrix import Cell, Device, Matrix, MatrixRow
from perfdb.report.sheet import Column, Sheet, Table, Toned, toned
from perfdb.report.words import work_name
from perfdb.text import shorten
from perfdb.units import Scale, scale_for

_GAPS = {"not run": Toned("·", "dim"), "failed": Toned("! failed", "bad"), "ruled out": Toned("- ruled out", "doubt")}
_MOST_DEVICES_ACROSS = 6
_WIDEST_NAME = 34
_WIDEST_HEADING = 24

Grid = list[list[str | Toned]]


def matrix_sheet(matrix: Matrix, width: int | None = None) -> Sheet:
    """Columns that do not fit the width go on in a further table."""
    if not matrix.rows:
        return list(matrix.notes)
    units = {row_scale(row).label for row in matrix.rows}
    unit = units.pop() if len(units) == 1 else None
    shared, names = row_names(matrix.rows)
    if unit is None:
        labels = [row_scale(row).label for row in matrix.rows]
        names = [f"{name} ({label})".strip() if label else name for name, label in zip(names, labels, strict=True)]
    names = [name or matrix.metric for name in names]
    devices = [device.name or "unknown" for device in matrix.devices]
    cells = _cells(matrix)
    if sum(any(cell.ratio for cell in row.cells[1:]) for row in matrix.rows) > 1:
        names.append("geometric mean")
        cells.append([_mean_text(device, len(matrix.rows)) for device in matrix.devices])
    blocks = list(_tables("benchmark", names, devices, cells, width))
    if len(devices) > len(matrix.rows) and (len(blocks) > 1 or len(devices) > _MOST_DEVICES_ACROSS):
        blocks = _on_its_side(names, devices, cells, width)
    return [
        Toned(matrix_title(matrix, unit), "strong"),
        *filter(None, [shared]),
        *blocks,
        *_legend(matrix),
        *matrix.notes,
    ]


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
    chosen = show_params(cell.chosen or {})
    parts = [chosen, scale.number(cell.value).rjust(widths[0] * bool(chosen)), show_ratio(cell.ratio).rjust(widths[1])]
    text = "○ " * (cell.state == "older") + " ".join(filter(None, parts)) + ("*" if cell.best else " ")
    return Toned(text, "good" if cell.best else "dim" if cell.state == "older" else "")


def show_ratio(ratio: float | None) -> str:
    if ratio is None:
        return ""
    return f"{ratio:.2g}×" if not 0.1 <= ratio < 1e5 else f"{ratio:,.{(ratio < 9.995) + (ratio < 99.95)}f}×"


def _cells(matrix: Matrix) -> Grid:
    scaled = [(row.cells, row_scale(row)) for row in matrix.rows]
    widths = (
        max(len(scale.number(cell.value or 0)) for cells, scale in scaled for cell in cells),
        max(len(show_ratio(cell.ratio)) for cells, _ in scaled for cell in cells),
    )
    return [[cell_text(cell, scale, widths) for cell in cells] for cells, scale in scaled]


def _mean_text(device: Device, rows: int) -> str:
    share = f"({device.matched} of {rows}) " if device.matched < rows else ""
    return f"{share}{show_ratio(device.ratio)} " if device.ratio else ""


def _on_its_side(names: Sequence[str], devices: Sequence[str], cells: Grid, width: int | None) -> list[str | Table]:
    """A name too long to head a column is given a number, and spelled out above."""
    turned = [list(column) for column in zip(*cells, strict=True)]
    if len(names) == 1 or max(map(len, names)) <= _WIDEST_HEADING:
        return list(_tables("device", devices, names, turned, width))
    headings = [f"({number}) {shorten(name.split()[0], 14)}" for number, name in enumerate(names, 1)]
    return [
        *(f"({number}) {name}" for number, name in enumerate(names, 1)),
        "",
        *_tables("device", devices, headings, turned, width),
    ]


def _tables(
    corner: str, side: Sequence[str], top: Sequence[str], cells: Grid, width: int | None
) -> Iterator[str | Table]:
    margin = min(max(map(len, (corner, *side))), _WIDEST_NAME)
    groups: list[list[int]] = [[]]
    used = margin
    for place, heading in enumerate(top):
        room = 2 + max(len(heading), *(len(toned(row[place]).text) for row in cells))
        if width and groups[-1] and used + room > width:
            groups.append([])
            used = margin
        groups[-1].append(place)
        used += room
    for number, group in enumerate(groups):
        columns = [Column(corner, shrinks=True), *(Column(top[place], numeric=True) for place in group)]
        rows: Grid = [[name, *(row[place] for place in group)] for name, row in zip(side, cells, strict=True)]
        yield from [""] * bool(number)
        filled = [row for row in rows if any(cell not in ("", _GAPS["not run"]) for cell in row[1:])]
        yield Table(columns, filled)


def _legend(matrix: Matrix) -> list[Toned]:
    cells = [cell for row in matrix.rows for cell in row.cells]
    states = {cell.state for cell in cells}
    meanings = {
        f"× against {matrix.baseline or 'unknown'}": any(cell.ratio for cell in cells),
        "* best": any(cell.best for cell in cells),
        "○ older commit": "older" in states,
        "· not run": "not run" in states,
        "- breaks a constraint": "ruled out" in states,
    }
    others = [metric for metric in matrix.metrics if metric != matrix.metric]
    lines = ["   ".join(meaning for meaning, applies in meanings.items() if applies)]
    lines += [f"--metric picks another: {', '.join(others[:3])}{', ...' * (len(others) > 3)}"] * bool(others)
    return [Toned(line, "dim") for line in lines if line]
