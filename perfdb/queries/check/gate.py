"""The answer of `check`: a comparison held against the user's rules."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from perfdb.errors import UsageError, suggestion
from perfdb.project import Project
from perfdb.queries.answer import Answer, Record, series_order
from perfdb.queries.check import rules
from perfdb.queries.check.golden import golden_in_force, limit_of
from perfdb.queries.compare.answer import Comparison, ComparisonRow, row_record
from perfdb.records import Series
from perfdb.safety.text import count
from perfdb.settings.gate import ALLOWANCES, Budget, gate_settings
from perfdb.store.reads.reader import Reader
from perfdb.terms.units import scale_for, show_change

Outcome = Literal["fail", "doubt", "pass"]
EXIT_CODES: dict[Outcome, int] = {"fail": 1, "doubt": 3, "pass": 0}


class Limit(NamedTuple):
    name: str
    value: float
    is_least: bool


@dataclass(frozen=True, slots=True)
class GateRow:
    row: ComparisonRow
    outcome: Outcome
    reasons: Sequence[str]
    """Why it fails or is in doubt; or why a regression passes."""
    broken: Sequence[str] = ()
    """Those of the reasons that are a budget or a golden limit."""


@dataclass(frozen=True, slots=True)
class Gate(Answer):
    comparison: Comparison
    rows: Sequence[GateRow]
    """Those that fail first."""
    outcome: Outcome
    limits_checked: int
    notes: Sequence[str]

    @property
    def exit_code(self) -> int:
        """0 passed, 1 failed, 3 cannot tell."""
        return EXIT_CODES[self.outcome]

    def records(self) -> list[Record]:
        return [row_record(one.row) | {"outcome": one.outcome, "reasons": list(one.reasons)} for one in self.rows]

    def facts(self) -> Record:
        notes = [*self.comparison.notes, *self.notes]
        return self.comparison.facts() | {"notes": notes, "outcome": self.outcome, "exit_code": self.exit_code}


def gate(project: Project, comparison: Comparison, allow: Collection[str], tolerance: float | None) -> Gate:
    for word in allow:
        if word not in ALLOWANCES:
            raise UsageError(f"--allow takes {', '.join(ALLOWANCES)}; got {word}.{suggestion(word, ALLOWANCES)}")
    settings = gate_settings(project.settings)
    rules.check_budget_units(project)
    with project.store.reading() as reader:
        tolerances = rules.tolerances(project, reader, tolerance)
        limits, notes = _limits(project, reader, settings.budgets, [row.series for row in comparison.rows if row.head])
        unused = [rule.where for rule in settings.tolerances if not rules.series_matching(project, reader, rule.where)]
    notes += [f"The tolerance for {where} matches no series." for where in unused if where]
    allowed = {*allow, *settings.allow}
    rows = [_judged(row, allowed, tolerances.get(row.series, 0), limits[row.series]) for row in comparison.rows]
    rows.sort(key=lambda one: list(EXIT_CODES).index(one.outcome))
    checked = sum(map(len, limits.values()))
    outcome = "fail" if comparison.unreadable else rows[0].outcome if rows else "pass"
    if not _compared_anything(comparison) and (comparison.base or not checked):
        notes.append("Nothing was compared.")
        outcome = "fail" if outcome == "fail" else "doubt"
    return Gate(comparison, rows, outcome, checked, notes)


def _compared_anything(comparison: Comparison) -> bool:
    one_side = comparison.base_commit == comparison.head_commit is not None and not comparison.head_dirty
    return not one_side and any(row.change is not None for row in comparison.rows)


def _limits(
    project: Project, reader: Reader, budgets: Sequence[Budget], measured: Sequence[Series]
) -> tuple[dict[Series, list[Limit]], list[str]]:
    limits, notes = defaultdict(list), []
    for budget in budgets:
        named = set(rules.series_matching(project, reader, budget.where))
        fitting = [series for series in measured if series in named and budget.unit in (None, series.unit)]
        if len({series.unit for series in fitting}) > 1:
            raise UsageError(f"The budget for {budget.where} has no unit, and matches unlike series. Give it its unit.")
        for series in fitting:
            if budget.bound == "target" and series.better is None:
                raise UsageError(f"{series.metric} has no known direction, so its target must be given as min or max.")
            is_least = series.better == "higher" if budget.bound == "target" else budget.bound == "min"
            limits[series].append(Limit("target" if budget.bound == "target" else "budget", budget.value, is_least))
        if not fitting:
            unit = f" in {budget.unit}" if budget.unit and named.intersection(measured) else ""
            notes.append(f"The budget for {budget.where} matches no result{unit}.")
    golden = golden_in_force(project, reader)
    if lost := sorted(golden.keys() - project.series(reader).values(), key=series_order):
        example = f"{lost[0].benchmark} {lost[0].metric}"
        notes.append(f"No series matches {count(len(lost), 'golden value')}, such as that of {example}.")
    for series in measured:
        if series in golden and series.better:
            limits[series].append(
                Limit("golden limit", limit_of(golden[series], series.better), series.better == "higher")
            )
    return limits, notes


def _judged(row: ComparisonRow, allowed: Collection[str], tolerance: float, limits: Sequence[Limit]) -> GateRow:
    outcome, reason = _by_verdict(row, allowed, tolerance)
    if outcome == "pass" and "failed" not in allowed and _has_become_unreliable(row):
        outcome, reason = "doubt", "Most of its runs at the head failed, and none at the base."
    broken = list(_broken(row, limits))
    return GateRow(row, "fail" if broken else outcome, [*filter(None, [reason]), *broken], broken)


def _has_become_unreliable(row: ComparisonRow) -> bool:
    """One crash may be a pre-empted job that was tried again."""
    before, after = row.crashes
    return bool(row.base and row.head and not before and after > len(row.head.run_ids))


def _by_verdict(row: ComparisonRow, allowed: Collection[str], tolerance: float) -> tuple[Outcome, str]:
    if row.accepted is not None:
        return "pass", f"Accepted: {row.accepted}"
    if row.verdict in ("failed", "missing"):
        if row.verdict in allowed:
            return "pass", f"{row.verdict.capitalize()} series are allowed."
        if row.still_failing:
            return "pass", "It was failing already."
        return "fail", "It has no result at the head." if row.verdict == "missing" else "It failed at the head."
    if not rules.is_adverse(row):
        return "pass", ""
    if abs(row.change or 0) <= tolerance:
        return "pass", f"Within its tolerance of {tolerance * 100:g}%."
    if row.confirmed:
        return "fail", f"Confirmed worse: {show_change(row.change)}."
    if "suspects" in allowed:
        return "pass", "Suspects are allowed."
    return "doubt", f"A suspect, not confirmed: {show_change(row.change)}."


def _broken(row: ComparisonRow, limits: Sequence[Limit]) -> Iterator[str]:
    for name, limit, is_least in limits:
        value = row.head.value if row.head else math.nan
        # The mean of runs that sit on a limit can miss it by a rounding error.
        if not ((value > limit if is_least else value < limit) or math.isclose(value, limit, rel_tol=1e-12)):
            scale = scale_for(row.series.unit, value, limit)
            yield f"{scale.show(value)} is {'under' if is_least else 'over'} the {name} of {scale.show(limit)}."
