"""Lays out `matrix`: one grid where most devices ran most benchmarks, and otherwise a section for each benchmark."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from perfdb.git import short_name
from perfdb.queries.matrix.pivot import Cell, Device, Matrix, MatrixRow
from perfdb.queries.series.distinctions import distinctions, in_brief
from perfdb.report.sheet import GAP, Block, Column, Row, Sheet, Table, TableCell, Tone, Toned, Value, one_line
from perfdb.report.words import series_names, short_unit, work_name
from perfdb.safety.text import shorten
from perfdb.terms.params import show_params
from perfdb.terms.units import Scale, scale_for

_GAPS: dict[str, TableCell] = {
    "not run": GAP,
    "failed": Toned("! failed", "bad"),
    "ruled out": Toned("- ruled out", "doubt"),
    "not measured": Toned("? not measured", "doubt"),
}
_FEW_COLUMNS = 6
_SMALL_GRID = 20
"""Up to this many cells are easy to read, however many of them are gaps."""
_LONGEST_TITLE, _LONGEST_CHOICE, _LONGEST_NAME = 24, 20, 60
_A_SCREEN = 30


def matrix_sheet(matrix: Matrix) -> Sheet:
    """The title, the values, and a legend. The notes of a long matrix also come first, where they will be seen."""
    if not matrix.rows:
        return matrix.notes
    notes = [Toned(note, "doubt") for note in matrix.notes]
    sheet: list[Block] = [Toned(matrix_title(matrix), "strong"), *(notes if len(matrix.rows) > _A_SCREEN else ())]
    benchmarks = [list(rows) for _, rows in groupby(matrix.rows, key=lambda row: row.work.benchmark)]
    if len(benchmarks) == 1 or _reads_well_whole(matrix):
        sheet += _section(matrix, matrix.rows)
    else:
        for rows in benchmarks:
            sheet += ["", *_section(matrix, rows)]
        sheet.append("")
    return [*sheet, *_legend(matrix), *notes]


def matrix_title(matrix: Matrix) -> str:
    """`throughput in samples/s, higher is better · at 9f31c0e`. The unit is named if every row has it."""
    unit = _shared_unit(matrix.rows)
    metric = f"{matrix.metric} in {unit}" if unit else matrix.metric
    at = f"at {short_name(matrix.commit)}" if matrix.commit else ""
    best = f"best over {', '.join(matrix.best)}" if matrix.best else ""
    return one_line(
        [f"{metric}, {matrix.better} is better" if matrix.better else metric, at, best, *matrix.constraints]
    )


def matrix_table(matrix: Matrix, *, short_units: bool = False) -> Table[MatrixRow]:
    """The whole matrix as one grid, with devices across."""
    names = _with_units(_full_names(matrix.rows), matrix.rows, short=short_units)
    return _grid(matrix, matrix.rows, names, range(len(matrix.devices)), "benchmark")


def row_scale(row: MatrixRow) -> Scale:
    """The prefixed unit that a row's values are shown in."""
    return scale_for(row.work.unit, *(cell.value or 0 for cell in row.cells))


def show_ratio(ratio: float | None) -> str:
    """A ratio to three digits: `2.31×`."""
    if ratio is None:
        return ""
    if not 0.1 <= ratio < 1e5:
        return f"{ratio:.2g}×"
    decimals = 2 if ratio < 9.995 else 1 if ratio < 99.95 else 0
    return f"{ratio:,.{decimals}f}×"


def _reads_well_whole(matrix: Matrix) -> bool:
    """Sections shorten long names, but only a whole grid can give each device's mean ratio."""
    has_long_names = max(map(len, _full_names(matrix.rows))) > _LONGEST_NAME
    if has_long_names and not _has_means(matrix):
        return False
    return not _is_sparse(matrix.rows, len(matrix.devices))


def _is_sparse(rows: Sequence[MatrixRow], devices: int) -> bool:
    filled = sum(cell.state != "not run" for row in rows for cell in row.cells)
    return len(rows) * devices > max(_SMALL_GRID, 2 * filled)


def _has_means(matrix: Matrix) -> bool:
    return sum(any(cell.ratio for cell in row.cells) for row in matrix.rows) > 1


def _section(matrix: Matrix, rows: Sequence[MatrixRow]) -> Sheet:
    """Some rows, with only the devices that ran them, in the shape that suits their number and their names."""
    heading, names = _heading_and_names(matrix, rows)
    places = [at for at in range(len(matrix.devices)) if any(row.cells[at].state != "not run" for row in rows)]
    grid = _grid(matrix, rows, names, places, "params" if heading else "benchmark")
    if len(rows) == len(matrix.rows) and _has_means(matrix):
        means = [_mean(matrix.devices[at], len(rows)) for at in places]
        grid = Table(grid.columns, [*grid.rows, ["geometric mean", *means]], across=grid.across)

    many_devices = len(places) > max(len(rows), _FEW_COLUMNS)
    names_fit_titles = len(rows) == 1 or max(map(len, names)) <= _LONGEST_TITLE
    long_choice = len(rows) == 1 and any(_has_long_choice(cell) for cell in rows[0].cells)
    mostly_gaps = len(places) > _FEW_COLUMNS // 2 and _is_sparse(rows, len(places))
    table: Block = grid
    if mostly_gaps or long_choice or (many_devices and not names_fit_titles):
        table = _ranking(matrix, rows, names)
    elif many_devices or len(rows) == 1:
        table = grid.turned()
    return [Toned(heading, "strong"), table] if heading else [table]


def _heading_and_names(matrix: Matrix, rows: Sequence[MatrixRow]) -> tuple[str, list[str]]:
    """For rows of one benchmark, what they all share and what tells each apart. Otherwise just their names."""
    works = [row.work for row in rows]
    if len({work.benchmark for work in works}) > 1:
        return "", _with_units(_full_names(rows), rows)
    telling = distinctions(works)
    varying = telling.get(works[0].benchmark, ())
    heading = work_name(replace(works[0], params={k: v for k, v in works[0].params.items() if k not in varying}))
    if (unit := _shared_unit(rows)) and not _shared_unit(matrix.rows):
        heading += f", in {unit}"
    own = [work_name(replace(in_brief(work, telling, always=()), benchmark=""), backend=True) for work in works]
    return heading, [name or ("(none)" if len(rows) > 1 else matrix.metric) for name in _with_units(own, rows)]


def _full_names(rows: Sequence[MatrixRow]) -> list[str]:
    works = [row.work for row in rows]
    return series_names(works, distinctions(works))


def _shared_unit(rows: Sequence[MatrixRow]) -> str:
    units = {row_scale(row).label for row in rows}
    return units.pop() if len(units) == 1 else ""


def _with_units(names: list[str], rows: Sequence[MatrixRow], *, short: bool = False) -> list[str]:
    """Add its unit to each name, unless all the rows share one."""
    if _shared_unit(rows):
        return names
    units = [short_unit(row_scale(row).label) if short else row_scale(row).label for row in rows]
    return [f"{name} ({unit})".strip() if unit else name for name, unit in zip(names, units, strict=True)]


def _grid(
    matrix: Matrix, rows: Sequence[MatrixRow], names: Sequence[str], places: Sequence[int], corner: str
) -> Table[MatrixRow]:
    devices = [Column(matrix.devices[at].name or "unknown", numeric=True) for at in places]
    lines = []
    for name, row in zip(names, rows, strict=True):
        scale = row_scale(row)
        lines.append(Row([name, *(_cell(row.cells[at], scale) for at in places)], row, row.work))
    return Table([Column(corner, shrinks=True, cut="wrap"), *devices], lines, across="hardware")


def _ranking(matrix: Matrix, rows: Sequence[MatrixRow], names: Sequence[str]) -> Table[None]:
    """A line for each device that ran each row, best first, with what `--best` chose in a column of its own."""
    lines: list[list[TableCell]] = []
    for name, row in zip(names, rows, strict=True):
        scale, sign = row_scale(row), 1 if row.work.better == "lower" else -1
        ran = [(one, cell) for one, cell in zip(matrix.devices, row.cells, strict=True) if cell.state != "not run"]
        ran.sort(key=lambda pair: math.inf if pair[1].value is None else sign * pair[1].value)
        for device, cell in ran:
            value, choice = _cell(replace(cell, chosen=None), scale), Toned(_chosen_values(cell), "dim")
            lines.append([name if len(rows) > 1 else "", device.name or "unknown", value, choice])
    columns = (
        Column("params", heading="{}" if len(rows) > 1 else ""),
        Column("hardware", shrinks=True),
        Column("value", numeric=True),
        Column("best with", shrinks=True),
    )
    return Table(columns, lines)


def _cell(cell: Cell, scale: Scale) -> TableCell:
    """`○ b64 12,040 2.31×* n=3`: an older commit, what `--best` chose, the value, its ratio, the best, and its runs."""
    if cell.value is None:
        return _GAPS[cell.state]
    choice = (
        shorten(_chosen_values(cell), _LONGEST_CHOICE) if _has_long_choice(cell) else show_params(cell.chosen or {})
    )
    before = f"○ {choice}".strip() if cell.state == "older" else choice
    tone: Tone = "good" if cell.best else "dim" if cell.state == "older" else ""
    after = show_ratio(cell.ratio) + "*" * cell.best, f"n={cell.runs:,}"
    return Value(cell.value, scale.number(cell.value), tone, before, after)


def _has_long_choice(cell: Cell) -> bool:
    return len(show_params(cell.chosen or {})) > _LONGEST_CHOICE


def _chosen_values(cell: Cell) -> str:
    """The title names the keys, so a long choice can do without them."""
    return " ".join(map(str, (cell.chosen or {}).values()))


def _mean(device: Device, rows: int) -> TableCell:
    if not device.ratio:
        return ""
    return Value(
        device.ratio, f"({device.matched} of {rows})" * (device.matched < rows), after=(show_ratio(device.ratio),)
    )


def _legend(matrix: Matrix) -> list[Toned]:
    cells = [cell for row in matrix.rows for cell in row.cells]
    states = {cell.state for cell in cells}
    meanings = {
        f"× against {matrix.baseline or 'unknown'}": any(cell.ratio for cell in cells),
        "* best": any(cell.best for cell in cells),
        "n= runs": any(cell.value is not None for cell in cells),
        "○ older commit": "older" in states,
        "· not run": "not run" in states,
        "- breaks a constraint": "ruled out" in states,
        "? lacks a constraint's metric": "not measured" in states,
    }
    lines = ["   ".join(meaning for meaning, applies in meanings.items() if applies)]
    if others := [metric for metric in matrix.metrics if metric != matrix.metric]:
        lines.append(f"--metric picks another: {', '.join(others[:3])}{', ...' * (len(others) > 3)}")
    return [Toned(line, "dim") for line in lines if line]
