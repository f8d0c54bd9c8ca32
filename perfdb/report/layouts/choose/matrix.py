"""Lays out `matrix` as dense tables: one for each unit and kind of work, or else one for each group of benchmarks."""

import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

from perfdb.git import short_name
from perfdb.queries.matrix.answer import Matrix, MatrixRow
from perfdb.queries.matrix.keys import Facts, Identity, identity, picked
from perfdb.queries.matrix.labels import in_common, label, telling_keys
from perfdb.queries.series.naming import some_of
from perfdb.report.layouts.choose.matrix_table import LONGEST_CHOICE, MatrixTables, has_values
from perfdb.report.sheet import Block, Item, Sheet, Table, Toned, one_line
from perfdb.safety.text import count

_FEW_COLUMNS, _FEW_ROWS, _MANY_NAMES = 7, 6, 5
_SMALL_GRID = 20
"""Up to this many cells are easy to read, however many of them are gaps."""
_LONGEST_TITLE = 30
_HALF_A_SCREEN, _SCREEN_WIDTH, _PAIR_WIDTH = 15, 120, 16
_NO_RESULT = ("failed", "not run")
_MOST_LINES = 60
"""Scattered results that take more are only counted."""

Rows = Sequence[MatrixRow]


def matrix_sheet(matrix: Matrix, *, everything: bool = False) -> Sheet:
    """The title, the values, a legend and the notes. `everything` lists scattered results however many there are."""
    if not matrix.rows:
        return matrix.notes
    tables = MatrixTables(matrix)
    # A row that only ever crashed has no unit, and goes with the first.
    by_unit = _grouped(matrix.rows, lambda row: row.unit if row.unit or has_values(row) else _unit(matrix.rows))
    sections: list[Sheet] = []
    scattered: list[MatrixRow] = []
    for rows in by_unit:
        if _is_dense(rows) and (_compares(rows) or len(matrix.columns) == 1):
            kinds = _by_kind_of_work(matrix, rows)
            paired = None if everything else _paired(tables, kinds)
            sections += [paired] if paired else [_section(tables, some) for some in kinds]
        else:
            scattered += rows
    sections += _scattered(tables, scattered, everything=everything)
    sheet: list[Block] = [Toned(matrix_title(tables), "strong"), *filter(None, [matrix_subject(tables)])]
    for section in sections:
        sheet += ["", *section]
    return [*sheet, "", *_legend(tables), *(Toned(note, "doubt") for note in matrix.notes)]


def matrix_title(tables: MatrixTables) -> str:
    """`throughput in samples/s, higher is better · at 9f31c0e`. The unit is named if every row has it."""
    matrix = tables.matrix
    metric = (matrix.metric or "no result") + " (derived)" * matrix.derived
    metric = f"{metric} in {tables.unit}" if tables.unit else metric
    at = f"at {short_name(matrix.commit)}" if matrix.commit else ""
    best = f"best over {', '.join(matrix.best)}" if matrix.best else ""
    return one_line(
        [f"{metric}, {matrix.better} is better" if matrix.better else metric, at, best, *matrix.constraints]
    )


def matrix_subject(tables: MatrixTables) -> str:
    """What all the cells have in common: `bert · T4 · tensorrt`."""
    cells = (cell for row in tables.matrix.rows for cell in row.cells)
    shared = in_common([cell.standing.facts for cell in cells if cell.standing and cell.value is not None])
    return subject_line({**shared, **tables.shared_choice})


def subject_line(facts: Facts) -> str:
    """`bert · T4 · tensorrt · fp16 b8`."""
    names = picked(facts, ("benchmark", "hardware", "backend"))
    return one_line([*map(str, names.values()), label({key: facts[key] for key in facts if key not in names})])


def _by_kind_of_work(matrix: Matrix, rows: Rows) -> list[Rows]:
    """Where many models each did the same few kinds of work, each kind gets a table with a row for each model."""
    measured = [row.facts for row in rows if row.unit]
    keys = telling_keys(measured, matrix.row_keys)
    kinds = _grouped(rows, lambda row: identity(picked(row.facts, keys)))
    names = {tuple(map(facts.get, matrix.row_keys)) for facts in measured}
    full = [some for some in kinds if len(some) >= _MANY_NAMES]
    if len(full) < 2 or 3 * len(measured) < 2 * len(names) * len(full):
        return [rows]
    rest = [row for some in kinds if len(some) < _MANY_NAMES for row in some]
    return [*full, *filter(None, [rest])]


def _paired(tables: MatrixTables, kinds: Sequence[Rows]) -> Sheet | None:
    """Two long tables of the same models as one with two values in each cell, if that still fits a screen's width."""
    if len(kinds) != 2 or len(kinds[0]) < _HALF_A_SCREEN:
        return None
    first, second = kinds
    names, places = tables.names(first), _places([*first, *second])
    fits = max(map(len, names)) + _PAIR_WIDTH * len(places) <= _SCREEN_WIDTH
    cells = (cell for row in (*first, *second) for cell in row.cells)
    are_bare = tables.runs and not any(cell.chosen or cell.efficiency or cell.state == "older" for cell in cells)
    if names != tables.names(second) or not fits or not are_bare:
        return None
    heading = " / ".join(_heading(tables, rows, names_one=False) for rows in kinds)
    return [Toned(heading, "strong"), tables.pairs(first, second, names, places)]


def _scattered(tables: MatrixTables, rows: Rows, *, everything: bool) -> list[Sheet]:
    """Benchmarks that ran in the same columns share a table. What has no row to compare is listed last."""
    lead = tables.matrix.row_keys[0]
    named = _grouped(rows, lambda row: (row.facts.get(lead), row.unit))
    lone = [row for some in named if not _compares(some) for row in some]
    compared = _grouped((some for some in named if _compares(some)), _likeness)
    groups: list[Rows] = [[row for some in alike for row in some] for alike in compared]
    groups.sort(key=lambda some: -max(len(_places([row])) for row in some))
    sections: list[Sheet] = []
    room, hidden = sys.maxsize if everything else _MOST_LINES, list[MatrixRow]()
    for some in groups:
        section = _section(tables, some)
        length = sum(len(block.rows) + 2 if isinstance(block, Table) else 1 for block in section)
        if length <= room or not sections:
            sections.append(section)
            room -= length
        else:
            hidden += some
    room = max(room, 0)
    hidden += lone[room:]
    # A benchmark that crashed everywhere must not vanish among the rest.
    alive = {
        row.facts.get(lead) for row in tables.matrix.rows if any(cell.state not in _NO_RESULT for cell in row.cells)
    }
    if listed := [*lone[:room], *(row for row in hidden if row.facts.get(lead) not in alive)]:
        sections.append(_lone_section(tables, listed))
    if counted := [str(row.facts.get(lead)) for row in hidden if row.facts.get(lead) in alive]:
        names = some_of(list(dict.fromkeys(counted)), 2)
        sections.append([f"{count(len(counted), 'more row')}: {names}", "Name one, or add --all."])
    return sections


def _likeness(rows: Rows) -> Hashable:
    """Only dense tables are put together, since the whole would otherwise be a longer list."""
    return (rows[0].unit, *_places(rows)) if _is_dense(rows) and len(_places(rows)) <= _FEW_COLUMNS else id(rows)


def _lone_section(tables: MatrixTables, rows: Rows) -> Sheet:
    every = dict(zip(map(id, tables.matrix.rows), tables.names(tables.matrix.rows), strict=True))
    several = len({tuple(map(row.facts.get, tables.matrix.row_keys)) for row in rows}) > 1
    names = tables.names(rows) if several else [every[id(row)] for row in rows]
    return [Toned("With nothing to compare", "strong"), tables.listing(rows, names)]


def _section(tables: MatrixTables, rows: Rows) -> Sheet:
    """Some rows, with only the columns that ran them, in the shape that suits their number and their names."""
    names, places = tables.names(rows), _places(rows)
    has_long_choice = any(len(tables.choice(cell)) > LONGEST_CHOICE for row in rows for cell in row.cells)
    fits_turned = len(rows) <= _FEW_ROWS and max(map(len, names)) <= _LONGEST_TITLE
    is_wide = len(places) > _FEW_COLUMNS
    grid = tables.grid(rows, names, places, means=True)
    table: Block = grid
    if not _is_dense(rows) or has_long_choice:
        table = tables.ranking(rows, names if len(rows) > 1 else [""])
    elif is_wide and fits_turned:
        table = grid.turned()
    heading = _heading(tables, rows, names_one=table is not grid)
    return [Toned(heading, "strong"), table] if heading else [table]


def _heading(tables: MatrixTables, rows: Rows, *, names_one: bool) -> str:
    """What these rows share, and the rest of the matrix does not."""
    matrix = tables.matrix
    keys = [*matrix.row_keys, *telling_keys([row.facts for row in matrix.rows], matrix.row_keys)]
    said = label(
        picked(
            dict(_shared(rows) - _shared(matrix.rows)),
            keys if len(rows) > 1 or names_one else keys[len(matrix.row_keys) :],
        )
    )
    unit = "" if tables.unit else tables.scales[_unit(rows)].label if _unit(rows) else ""
    return ", ".join(filter(None, (said, unit and f"in {unit}")))


def _shared(rows: Rows) -> Identity:
    """The facts of all these rows. A run that crashed before it stated one is taken to share it."""
    stated = [row.facts for row in rows if row.unit] or [row.facts for row in rows]
    common = frozenset.intersection(*map(identity, stated))
    return frozenset((key, value) for key, value in common if all(row.facts.get(key, value) == value for row in rows))


def _legend(tables: MatrixTables) -> list[Toned]:
    matrix = tables.matrix
    cells = [cell for row in matrix.rows for cell in row.cells]
    states = {cell.state for cell in cells}
    meanings = {
        f"× against {matrix.columns[0].name}": any(cell.ratio for cell in cells),
        "* best": any(cell.best for cell in cells),
        "% scaling efficiency": tables.shows_efficiency and any(cell.efficiency for cell in cells),
        "? impossible": any(cell.impossible for cell in cells),
        runs_legend(tables): any(cell.value is not None for cell in cells),
        "○ older commit": "older" in states,
        "· not run": "not run" in states,
        "- breaks a constraint": "ruled out" in states,
        "? lacks a constraint's metric": "not measured" in states,
    }
    lines = ["   ".join(meaning for meaning, applies in meanings.items() if applies)]
    if others := [metric for metric in matrix.metrics if metric != matrix.metric]:
        lines.append(f"--metric picks another: {some_of(others, 3)}")
    return [Toned(line, "dim") for line in lines if line]


def runs_legend(tables: MatrixTables) -> str:
    """Says how many runs the cells rest on."""
    return f"n={tables.runs:,} run{'s' * (tables.runs > 1)} in each cell" if tables.runs else "n= runs"


def _places(rows: Rows) -> list[int]:
    return sorted({at for row in rows for at, cell in enumerate(row.cells) if cell.state != "not run"})


def _compares(rows: Rows) -> bool:
    return any(len(_places([row])) > 1 for row in rows)


def _is_dense(rows: Rows) -> bool:
    filled = sum(cell.state != "not run" for row in rows for cell in row.cells)
    return len(rows) * len(_places(rows)) <= max(_SMALL_GRID, 2 * filled)


def _unit(rows: Rows) -> str:
    return next((row.unit for row in rows if row.unit), "")


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())
