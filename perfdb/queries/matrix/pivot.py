"""Benchmarks by hardware, for one metric."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import geometric_mean
from typing import Literal

from perfdb.errors import UsageError, suggestion
from perfdb.project import Project
from perfdb.queries.answer import Answer, Record, series_order, series_record
from perfdb.queries.matrix.standings import Standing, Standings
from perfdb.queries.series.likeness import SETUP, without
from perfdb.queries.series.naming import one_value, some_of
from perfdb.records import Better, Commit, Params, Series
from perfdb.terms.filters import filter_key, series_fact
from perfdb.terms.metrics import metric_name

State = Literal["measured", "older", "failed", "ruled out", "not measured", "not run"]
_PREFERRED = ("throughput", "train_throughput", "latency")
_NEVER_TUNED = {"devices", "nodes", "mode", "seq_len"}
"""The best over these would compare unlike work, so it is never suggested."""


@dataclass(frozen=True, slots=True)
class Cell:
    """One benchmark on one device."""

    state: State
    """`older` is measured before the matrix's commit; `ruled out` is measured, but breaks a constraint;
    `not measured` has a value, but has never measured the metric of a constraint."""
    standing: Standing | None = None
    """The series and point behind it."""
    value: float | None = None
    """Only for `measured` and `older`."""
    ratio: float | None = None
    """The value over the baseline's."""
    best: bool = False
    chosen: Params | None = None
    """The values that `best` picked."""

    @property
    def runs(self) -> int:
        """How many runs the value rests on."""
        return self.standing.point.runs if self.standing else 0


@dataclass(frozen=True, slots=True)
class MatrixRow:
    """One benchmark with its params, across the devices."""

    work: Series
    """With no hardware, and with a backend only where that keeps two rows apart."""
    cells: Sequence[Cell]
    """One for each device."""


@dataclass(frozen=True, slots=True)
class Device:
    """One column, and how it compares with the baseline overall."""

    name: str | None
    ratio: float | None
    """The geometric mean of its ratios."""
    matched: int
    """The rows that it shares with the baseline."""


@dataclass(frozen=True, slots=True)
class Matrix(Answer):
    """The answer of `matrix`."""

    metric: str
    better: Better | None
    devices: Sequence[Device]
    """The baseline first, then the best."""
    rows: Sequence[MatrixRow]
    commit: Commit | None
    """The one asked for, else the newest in any cell."""
    best: Sequence[str]
    constraints: Sequence[str]
    metrics: Sequence[str]
    """All that the filter leaves to choose from, the most useful first."""
    notes: Sequence[str]

    @property
    def baseline(self) -> str | None:
        """The device that the ratios are to."""
        return self.devices[0].name if self.devices else None

    def records(self) -> list[Record]:
        return [
            _cell_record(row, device, cell)
            for row in self.rows
            for device, cell in zip(self.devices, row.cells, strict=True)
        ]

    def facts(self) -> Record:
        devices = [{"hardware": one.name, "ratio": one.ratio, "matched": one.matched} for one in self.devices]
        facts = {"metric": self.metric or None, "baseline": self.baseline, "commit": self.commit and self.commit.name}
        return facts | {"devices": devices, "notes": list(self.notes)}


def matrix(
    project: Project,
    where: str = "",
    *,
    metric: str | None = None,
    baseline: str | None = None,
    commit: str | None = None,
    best: Sequence[str] = (),
    ref: str | None = None,
) -> Matrix:
    """Sets benchmarks against devices, for one metric."""
    with project.store.reading() as reader:
        standings = Standings(project, reader, where, commit, ref)
        stored = standings.selection.all_series.values()
        keys = [key if key == "backend" else param_named(key, stored) for key in best]
        metrics = _by_usefulness(standings.series.values())
        if not metrics:
            return Matrix(metric or "", None, [], [], None, keys, standings.constraints, [], [standings.why_empty()])
        metric = metric_named(metric, metrics) if metric else metrics[0]
        found = standings.of({id for id, series in standings.series.items() if series.metric == metric})
        keys = keys or _chosen_by_entrants([one.series for one in found])
        grid = _grid(found, standings.failed_without_results(), keys)
        shown = [one for cells in grid.values() for some in cells.values() for one in some]
        newest = standings.newest(shown)
        notes = [] if grid else [standings.why_empty()]
    picked = {
        work: {name: _cell(some, work, keys, newest) for name, some in cells.items()} for work, cells in grid.items()
    }
    names = _ranked_devices(picked)
    if names:
        first = one_value("hardware", baseline, list(filter(None, names))) if baseline else _widest(picked, names)
        names = [first, *(name for name in names if name != first)]
    rows = [_row(work, picked[work], names) for work in sorted(picked, key=series_order)]
    devices = [_device(name, [row.cells[place] for row in rows]) for place, name in enumerate(names)]
    directions = {work.better for work in picked}
    better = directions.pop() if len(directions) == 1 else None
    notes += _notes(rows, names)
    if SETUP not in keys and any(map(_joins_setups, rows)):
        notes.append("Some rows join different setups, since each device has just one. `perfdb list` names them.")
    return Matrix(metric, better, devices, rows, newest, keys, standings.constraints, metrics, notes)


def _chosen_by_entrants(among: Sequence[Series]) -> list[str]:
    """In a published ranking each entry is a `system` that brings its own software and precision."""
    if not among or not all("system" in series.params and series.better for series in among):
        return []
    return ["system", *["precision"] * any("precision" in series.params for series in among), "backend"]


def metric_named(asked: str, known: Collection[str]) -> str:
    """The known metric that the user means, in any of its spellings."""
    for name in (asked, metric_name(asked)):
        if name in known:
            return name
    raise UsageError(f"No series here has the metric {asked}.{suggestion(asked, known)} Known: {some_of(list(known))}.")


def param_named(asked: str, among: Collection[Series]) -> str:
    """The param that the user means, which some series must have."""
    known = {key for series in among for key in series.params}
    if among and filter_key(asked) not in known:
        raise UsageError(f"No series has the param {asked}.{suggestion(asked, known)} Known: {some_of(sorted(known))}.")
    return filter_key(asked)


def _by_usefulness(among: Collection[Series]) -> list[str]:
    """Those on the most devices first; then speed before other things; then the commonest."""
    devices = Counter(metric for metric, _ in {(series.metric, series.hardware) for series in among})
    counts, directed = Counter(series.metric for series in among), {one.metric for one in among if one.better}
    place = {name: place for place, name in enumerate(_PREFERRED)}
    return sorted(counts, key=lambda m: (-devices[m], place.get(m, len(place)), m not in directed, -counts[m], m))


def _grid(
    found: Sequence[Standing], failed: Sequence[Standing], keys: Collection[str]
) -> dict[Series, dict[str | None, list[Standing]]]:
    """Puts each series in a row and a device's column.

    Each device brings its own backend and setup, so those share a row unless some device has two.
    """
    by_work = defaultdict(list)
    for one in found:
        by_work[without(one.series, {*keys, "hardware", "backend", SETUP})].append(one)
    grid: dict[Series, dict[str | None, list[Standing]]] = defaultdict(lambda: defaultdict(list))
    for members in by_work.values():
        shared = [key for key in ("backend", SETUP) if _is_one_for_each_device(members, key)]
        directions = {one.series.better for one in members} - {None}
        better = directions.pop() if len(directions) == 1 else None
        for one in members:
            row = replace(without(one.series, {*keys, "hardware", *shared}), better=better)
            grid[row][one.series.hardware].append(one)
    for one in failed:
        tried = [without(one.series, aside).params for aside in (keys, {*keys, SETUP})]
        for row, cells in grid.items():
            if (
                row.benchmark == one.series.benchmark
                and row.params in tried
                and row.backend in ("", one.series.backend)
            ):
                cells[one.series.hardware].append(one)
    return grid


def _is_one_for_each_device(members: Sequence[Standing], key: str) -> bool:
    pairs = {(one.series.hardware, series_fact(one.series, key)) for one in members}
    return len(pairs) == len(dict(pairs))


def _cell(candidates: Sequence[Standing], work: Series, keys: Sequence[str], newest: Commit | None) -> Cell:
    usable = [one for one in candidates if one.value is not None and one.allowed]
    if not usable:
        ruled_out = [one for one in candidates if one.value is not None]
        return _excluded(ruled_out) if ruled_out else Cell("failed", candidates[0])
    if len(usable) > 1 and work.better is None:
        raise UsageError(f"--best cannot choose: it is not known whether more {work.metric} is better. Try --metric.")
    one = (min if work.better == "lower" else max)(usable, key=lambda one: one.value or 0)
    chosen = {key: fact for key in keys if (fact := series_fact(one.series, key)) is not None}
    return Cell("older" if one.point.commit not in (None, newest) else "measured", one, one.value, chosen=chosen)


def _excluded(candidates: Sequence[Standing]) -> Cell:
    checked = [one for one in candidates if one.checked]
    return Cell("ruled out", checked[0]) if checked else Cell("not measured", candidates[0])


def _row(work: Series, cells: Mapping[str | None, Cell], names: Sequence[str | None]) -> MatrixRow:
    line = [cells.get(name, Cell("not run")) for name in names]
    values, base = [cell.value for cell in line if cell.value is not None], line[0].value
    base = base if len(values) > 1 else None
    top = (min if work.better == "lower" else max)(values) if work.better and len(values) > 1 else None
    return MatrixRow(
        work,
        [replace(cell, ratio=_ratio(cell.value, base), best=top is not None and cell.value == top) for cell in line],
    )


def _ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value and base and value > 0 < base and 0 < value / base < math.inf else None


def _device(name: str | None, cells: Sequence[Cell]) -> Device:
    ratios = [cell.ratio for cell in cells if cell.ratio]
    return Device(name, geometric_mean(ratios) if ratios else None, len(ratios))


def _ranked_devices(picked: Mapping[Series, Mapping[str | None, Cell]]) -> list[str | None]:
    """Best first, by how each stands to the best of its rows."""
    shares: dict[str | None, list[float]] = {name: [] for cells in picked.values() for name in cells}
    for work, cells in picked.items():
        values = {name: cell.value for name, cell in cells.items() if cell.value and cell.value > 0}
        top = (min if work.better == "lower" else max)(values.values(), default=1)
        for name, value in values.items() if len(values) > 1 else ():
            shares[name].append(abs(math.log(value) - math.log(top)))
    return sorted(
        shares, key=lambda name: (sum(shares[name]) / len(shares[name]) if shares[name] else math.inf, name or "")
    )


def _widest(picked: Mapping[Series, Mapping[str | None, Cell]], names: Sequence[str | None]) -> str | None:
    """The device that gives the most ratios; of several, the weakest, so that the others read as gains over it."""
    shared = Counter[str | None]()
    for cells in picked.values():
        measured = [name for name, cell in cells.items() if cell.value is not None]
        shared.update(dict.fromkeys(measured, len(measured) - 1))
    return max(reversed(names), key=lambda name: (name is not None, shared[name]))


def _notes(rows: Sequence[MatrixRow], names: Sequence[str | None]) -> list[str]:
    notes = ["Some runs name no device. To set it: perfdb edit --where hw=none --set hardware=MODEL"] * (None in names)
    by_benchmark = defaultdict(list)
    for row in rows:
        by_benchmark[row.work.benchmark].append(row)
    apart = Counter(key for own in by_benchmark.values() for key in _keeping_apart(own))
    if keys := sorted(key for key, benchmarks in apart.items() if 2 * benchmarks > max(apart.values())):
        notes.append(f"Devices differ in {', '.join(keys)}. To line up the best of each: --best {','.join(keys)}")
    return notes


def _joins_setups(row: MatrixRow) -> bool:
    return len({cell.standing.series.params.get(SETUP) for cell in row.cells if cell.standing}) > 1


def _keeping_apart(rows: Sequence[MatrixRow]) -> list[str]:
    """The params that every row states, and of which no value was run by most of the devices."""
    ran = [(place, row.work.params) for row in rows for place, cell in enumerate(row.cells) if cell.state != "not run"]
    devices = len({place for place, _ in ran})

    def most_sharing(key: str) -> int:
        return max(Counter(value for _, value in {(place, params[key]) for place, params in ran}).values())

    stated = set.intersection(*(set(row.work.params) for row in rows)) - _NEVER_TUNED
    return [key for key in stated if 2 * most_sharing(key) <= devices]


def _cell_record(row: MatrixRow, device: Device, cell: Cell) -> Record:
    point = cell.standing.point if cell.standing else None
    series = cell.standing.series if cell.standing else replace(row.work, hardware=device.name)
    return series_record(replace(series, metric=row.work.metric, unit=row.work.unit, better=row.work.better)) | {
        "state": cell.state,
        "value": cell.value,
        "ratio": cell.ratio,
        "best": cell.best,
        "runs": cell.runs,
        "commit": point and point.commit and point.commit.name,
        "run": point and point.run_ids[0],
        "failure": cell.standing.failure if cell.standing else None,
    }
