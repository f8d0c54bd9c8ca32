"""The fixed limits on the head, from budgets and golden values, and the rules that had nothing to judge."""

import math
from collections import defaultdict
from typing import NamedTuple

from perfdb.errors import UsageError, suggestion
from perfdb.project import Project
from perfdb.queries.answer import series_order
from perfdb.queries.check.golden import golden_in_force, limit_of
from perfdb.queries.compare.answer import Comparison
from perfdb.queries.rules.matching import series_matching
from perfdb.queries.series.selection import Selection
from perfdb.records import Series
from perfdb.safety.text import count
from perfdb.settings.gate import Budget, gate_settings
from perfdb.store.reads.reader import Reader
from perfdb.terms.units import is_known, scale_for


class Limit(NamedTuple):
    """The least or the most that a series' value may be."""

    name: str
    value: float
    is_least: bool

    def broken_by(self, value: float, unit: str) -> str | None:
        """A sentence that says how the value breaks it, or None if it does not."""
        is_within = value > self.value if self.is_least else value < self.value
        # The mean of runs that sit on a limit can miss it by a rounding error.
        if is_within or math.isclose(value, self.value, rel_tol=1e-11):
            return None
        scale, side = scale_for(unit, value, self.value), "under" if self.is_least else "over"
        return f"{scale.show(value)} is {side} the {self.name} of {scale.show(self.value)}."


class Limits:
    """Matches the user's rules with the results at the head of a comparison."""

    def __init__(self, project: Project, reader: Reader, comparison: Comparison) -> None:
        self.of: dict[Series, list[Limit]] = defaultdict(list)
        self.unmatched: list[str] = []
        """A sentence for each rule that judged nothing although it should have."""
        self._project, self._reader = project, reader
        self._selection = Selection(project, reader, comparison.where)
        self._measured = {row.series for row in comparison.rows if row.head}
        # A commit should have all that the filter keeps. Uncommitted changes, --best and --by look at only a part.
        is_whole = comparison.head_commit and not (comparison.head_dirty or comparison.best)
        self._expected = set(self._selection.series.values()) if is_whole else {row.series for row in comparison.rows}
        settings = gate_settings(project.settings)
        for budget in settings.budgets:
            self._add_budget(budget)
        self._add_golden_values()
        for rule in settings.tolerances:
            if rule.where:
                self._matching("tolerance", rule.where)

    def _matching(self, kind: str, where: str) -> set[Series]:
        """The stored series that a rule is about. If there are none, the rule is noted as unmatched."""
        if not (found := set(series_matching(self._project, self._reader, where))):
            try:
                why = Selection(self._project, self._reader, where, env_for_params=False).why_empty()
            except UsageError as error:
                why = str(error)
            self.unmatched.append(f"The {kind} for {where} matches no result. {why}")
        return found

    def _add_budget(self, budget: Budget) -> None:
        if not (named := self._matching("budget", budget.where)):
            return
        fitting = {series for series in named if budget.unit in (None, series.unit)}
        if not fitting:
            self._refuse_unit(budget, {series.unit for series in named})
        elif fitting & self._expected and not fitting & self._measured:
            self.unmatched.append(f"The budget for {budget.where} matches no result at the head.")
        if len({series.unit for series in fitting & self._measured}) > 1:
            raise UsageError(f"The budget for {budget.where} has no unit, and matches unlike series. Give it its unit.")
        for series in fitting & self._measured:
            if budget.bound == "target" and series.better is None:
                raise UsageError(f"{series.metric} has no known direction, so its target must be given as min or max.")
            is_least = series.better == "higher" if budget.bound == "target" else budget.bound == "min"
            self.of[series].append(Limit("target" if budget.bound == "target" else "budget", budget.value, is_least))

    def _refuse_unit(self, budget: Budget, units: set[str]) -> None:
        unit = budget.unit or ""
        if not is_known(unit) and all(series.unit != unit for series in self._selection.all_series.values()):
            raise UsageError(
                f"{self._project.settings.file}: the budget for {budget.where} is in `{unit}`, which no result "
                f"is.{suggestion(unit, units)} Write the number in full, then the series' unit."
            )
        theirs = ", ".join(sorted(one or "no unit" for one in units))
        self.unmatched.append(f"The budget for {budget.where} matches no result in {unit}: its series are in {theirs}.")

    def _add_golden_values(self) -> None:
        golden, stored = golden_in_force(self._project, self._reader), set(self._selection.all_series.values())
        for series in self._measured:
            if series in golden and series.better:
                limit = limit_of(golden[series], series.better)
                self.of[series].append(Limit("golden limit", limit, series.better == "higher"))
        lost = {one for one in golden.keys() - stored if self._selection.keeps_series(one)}
        unused = {
            "No series matches": lost,
            "The head has no result for": golden.keys() & self._expected - self._measured,
            "No direction is known for": {one for one in self._measured if one in golden and not one.better},
        }
        for why, some in unused.items():
            if some:
                first = min(some, key=series_order)
                name, names = f"{first.benchmark} {first.metric}", {f"{one.benchmark} {one.metric}" for one in stored}
                hint = "" if name in names else suggestion(name, names)
                self.unmatched.append(f"{why} {count(len(some), 'golden value')}, such as that of {name}.{hint}")
