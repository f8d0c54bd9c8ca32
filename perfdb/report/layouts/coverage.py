"""`coverage`, laid out. The grid is plain data, so that the dashboard can draw the same one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from perfdb.git import short_name
from perfdb.queries.coverage import Coverage, PlanRow
from perfdb.records import Param
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.safety.text import count, shorten
from perfdb.terms.params import show_params

MARKS = {
    "failed": Toned("!", "bad"),
    "never": Toned("·", "dim"),
    "stale": Toned("○", "doubt"),
    "measured": Toned("●", "good"),
}
"""The most pressing first."""
_MEANINGS = {"measured": "measured", "stale": "at another commit only", "failed": "failed", "never": "never run"}
_ROOM_FOR_CELLS = 46
"""The rest of a narrow terminal is for names."""
_NARROW_TERMINAL = 80
_MOST_FAILURES = 5


class Across(NamedTuple):
    """A column of the grid. A part that the plans do not state is None."""

    hardware: str | None
    batch_size: Param | None

    @property
    def batch_label(self) -> str:
        return "" if self.batch_size is None else f"b{self.batch_size}"


@dataclass(frozen=True, slots=True)
class GridRow:
    benchmark: str
    variant: str
    """Its other params, and `accuracy` for a plan of that kind: `int8 asym=true accuracy`."""
    cells: Mapping[Across, Sequence[PlanRow]]
    """Nothing is planned where there is no entry. A cell holds several plans only if their params are equal."""


@dataclass(frozen=True, slots=True)
class CoverageGrid:
    columns: Sequence[Across]
    rows: Sequence[GridRow]


def coverage_grid(rows: Sequence[PlanRow]) -> CoverageGrid:
    """Model and precision down, device and batch size across."""
    found: dict[tuple[str, bool, str], dict[Across, list[PlanRow]]] = {}
    for row in rows:
        plan, scores = row.plan, row.plan.kind == "accuracy"
        others = show_params({key: value for key, value in plan.params.items() if key != "batch_size"})
        cells = found.setdefault((plan.benchmark, scores, f"{others} {'accuracy' * scores}".strip()), {})
        cells.setdefault(Across(plan.hardware, plan.params.get("batch_size")), []).append(row)
    columns = sorted({across for cells in found.values() for across in cells}, key=_column_order)
    keys = sorted(found, key=lambda key: (key[0], key[1], bool(key[2])))
    return CoverageGrid(columns, [GridRow(key[0], key[2], found[key]) for key in keys])


def cell_mark(plans: Sequence[PlanRow]) -> Toned:
    states = {plan.state for plan in plans}
    return next((mark for state, mark in MARKS.items() if state in states), Toned(""))


def coverage_title(coverage: Coverage) -> str:
    """`11 of 20 measured at 9f31c0e (timing 11 of 16, accuracy 0 of 4)`."""
    kinds = {kind: [row.state for row in coverage.rows if row.plan.kind == kind] for kind in ("timing", "accuracy")}
    split = ", ".join(f"{kind} {states.count('measured'):,} of {len(states):,}" for kind, states in kinds.items())
    at = f" at {short_name(coverage.commit)}" if coverage.commit else ""
    return f"{coverage.headline}{at}" + (f" ({split})" if all(kinds.values()) else "")


def coverage_legend(coverage: Coverage) -> str:
    counts = coverage.counts.items()
    return "   ".join(f"{MARKS[state].text} {_MEANINGS[state]}: {number:,}" for state, number in counts if number)


def coverage_sheet(coverage: Coverage) -> Sheet:
    if not coverage.rows:
        return list(coverage.notes)
    grid = coverage_grid(coverage.rows)
    tables = [block for columns in _pages(grid.columns) for block in (_table(grid, columns), "")]
    legend = Toned(coverage_legend(coverage), "dim")
    return [Toned(coverage_title(coverage), "strong"), "", *tables, legend, *_failures(coverage), *coverage.notes]


def _column_order(across: Across) -> tuple[object, ...]:
    batch = across.batch_size
    return across.hardware or "", (1, 0, batch) if isinstance(batch, str) else (0, batch or 0, "")


def _pages(columns: Sequence[Across]) -> Iterator[list[Across]]:
    """As many whole devices as fit side by side; a device with too many batch sizes takes several tables."""
    page: list[Across] = []
    for _, group in groupby(columns, key=lambda across: across.hardware or across.batch_size is None):
        device = list(group)
        if page and (page[0].hardware is None or _width([*page, *device]) > _ROOM_FOR_CELLS):
            yield page
            page = []
        for across in device:
            if page and _width([*page, across]) > _ROOM_FOR_CELLS:
                yield page
                page = []
            page.append(across)
    yield page


def _titles(columns: Sequence[Across]) -> list[str]:
    """A device is named over its first batch size."""
    before = [None, *(across.hardware for across in columns)]
    named = [(one.hardware, one.hardware != last, one.batch_label) for one, last in zip(columns, before, strict=False)]
    return [f"{device} {batch}".strip() if device and first else batch or "run" for device, first, batch in named]


def _width(columns: Sequence[Across]) -> int:
    return sum(len(title) + 2 for title in _titles(columns))


def _table(grid: CoverageGrid, columns: Sequence[Across]) -> Table:
    shown = [row for row in grid.rows if not row.cells.keys().isdisjoint(columns)]
    marks = [[cell_mark(row.cells.get(across, ())) for across in columns] for row in shown]
    name, cells = Column("benchmark", shrinks=True), [Column(title, numeric=True) for title in _titles(columns)]
    longest = max(len(row.benchmark) for row in shown) + 2 + max(len(row.variant) for row in shown)
    if longest + _width(columns) <= _NARROW_TERMINAL:
        beside: list[list[str | Toned]] = [
            [row.benchmark, row.variant, *own] for row, own in zip(shown, marks, strict=True)
        ]
        return Table([name, Column("params", shrinks=True), *cells], beside)
    # Long names differ in their middles, so the params go under them rather than cost them letters.
    rows: list[Sequence[str | Toned]] = []
    for place, (row, own) in enumerate(zip(shown, marks, strict=True)):
        if row.variant and (not place or shown[place - 1].benchmark != row.benchmark):
            rows.append([row.benchmark, *[""] * len(columns)])
        rows.append([f"  {row.variant}" if row.variant else row.benchmark, *own])
    return Table([name, *cells], rows)


def _failures(coverage: Coverage) -> list[str]:
    failed = [row for row in coverage.rows if row.state == "failed"]
    lines = [
        f"! {row.plan.name}{f' on {row.plan.hardware}' if row.plan.hardware else ''}: "
        f"{shorten(row.failure or '', 80)} (run {row.run_ids[0][:8]})"
        for row in failed[:_MOST_FAILURES]
    ]
    rest = len(failed) - _MOST_FAILURES
    return lines + ([f"  and {count(rest, 'other')}: perfdb coverage is:failed --format csv"] if rest > 0 else [])
