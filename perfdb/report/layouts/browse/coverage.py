"""Lays out `coverage`."""

from collections import defaultdict
from collections.abc import Sequence

from perfdb.git import short_name
from perfdb.queries.browse.coverage import Coverage, PlanRow
from perfdb.records import Param
from perfdb.report.charts import Bar, BarChart
from perfdb.report.sheet import Block, Column, Row, Sheet, Table, Toned
from perfdb.safety.text import count, shorten
from perfdb.terms.params import show_params

STATES = {
    "failed": Toned("! failed", "bad"),
    "never": Toned("· never run", "dim"),
    "stale": Toned("○ at another commit only", "doubt"),
    "measured": Toned("● measured", "good"),
}
"""Each state's mark and meaning, the most pressing first."""
_MOST_FAILURES = 5

Planned = Sequence[PlanRow | None]
"""What a row of the grid shows: each cell's most pressing plan, or None where nothing is planned."""


def coverage_sheet(coverage: Coverage) -> Sheet:
    """A grid of marks for the planned runs, with a legend and the reasons for failures."""
    if not coverage.rows:
        return coverage.notes
    sheet: list[Block] = [Toned(coverage_title(coverage), "strong"), ""]
    for names_device in (False, True):
        if rows := [row for row in coverage.rows if bool(row.plan.hardware) == names_device]:
            sheet += [coverage_table(rows), ""]
    legend = "   ".join(f"{bar.name}: {bar.caption}" for bar in coverage_bars(coverage).bars)
    return [*sheet, Toned(legend, "dim"), *_failures(coverage), *coverage.notes]


def coverage_title(coverage: Coverage) -> str:
    """`11 of 20 measured at 9f31c0e (timing 11 of 16, accuracy 0 of 4)`."""
    kinds = {kind: [row.state for row in coverage.rows if row.plan.kind == kind] for kind in ("timing", "accuracy")}
    split = ", ".join(f"{kind} {states.count('measured'):,} of {len(states):,}" for kind, states in kinds.items())
    at = f" at {short_name(coverage.commit)}" if coverage.commit else ""
    return f"{coverage.headline}{at}" + (f" ({split})" if all(kinds.values()) else "")


def coverage_table(plans: Sequence[PlanRow]) -> Table[Planned]:
    """A grid with model and precision down, and device and batch size across."""
    found: dict[tuple[str, bool, str], dict[tuple[str, Param | None], PlanRow]] = defaultdict(dict)
    for row in plans:
        plan = row.plan
        others = show_params({key: value for key, value in plan.params.items() if key != "batch_size"})
        cells = found[plan.benchmark, plan.kind == "accuracy", others]
        place = plan.hardware or "", plan.params.get("batch_size")
        cells[place] = min(cells.get(place, row), row, key=lambda one: list(STATES).index(one.state))
    places = sorted({place for cells in found.values() for place in cells}, key=lambda place: _column_order(*place))
    rows = []
    for benchmark, is_accuracy, others in sorted(found, key=lambda key: (key[0], key[1], bool(key[2]))):
        name = " ".join(filter(None, (benchmark, others, "accuracy" if is_accuracy else "")))
        planned: Planned = [found[benchmark, is_accuracy, others].get(place) for place in places]
        marks = [Toned(STATES[one.state].text[0], STATES[one.state].tone) if one else "" for one in planned]
        rows.append(Row([name, *marks], planned, name))
    columns = [Column("benchmark", shrinks=True, cut="wrap"), *(_column(*place) for place in places)]
    return Table(columns, rows, across="plan")


def coverage_bars(coverage: Coverage) -> BarChart:
    """How many plans are in each state."""
    counts = [(STATES[state], number) for state, number in coverage.counts.items() if number]
    return BarChart([Bar(state.text, number, f"{number:,}", state.tone) for state, number in counts])


def _column(device: str, batch: Param | None) -> Column:
    if batch is None:
        return Column(device or "run", numeric=True)
    return Column(f"{device} b{batch}".strip(), numeric=True, group=device)


def _column_order(device: str, batch: Param | None) -> tuple[object, ...]:
    return (device, 1, batch) if isinstance(batch, str) else (device, 0, batch or 0)


def _failures(coverage: Coverage) -> list[str]:
    failed = [row for row in coverage.rows if row.state == "failed"]
    lines = [
        f"! {row.plan.name}{f' on {row.plan.hardware}' if row.plan.hardware else ''}: "
        f"{shorten(row.failure or '', 80)} (run {row.run_ids[0][:8]})"
        for row in failed[:_MOST_FAILURES]
    ]
    if (rest := len(failed) - len(lines)) > 0:
        lines.append(f"  and {count(rest, 'other')}: perfdb coverage is:failed --format csv")
    return lines
