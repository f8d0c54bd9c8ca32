"""What the user has laid down about series: tolerances in perfdb.yaml, and accepted regressions."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches

from perfdb.errors import UsageError, suggestion
from perfdb.project import Project
from perfdb.queries.check.renames import present_names
from perfdb.queries.compare.ancestry import Ancestry
from perfdb.queries.compare.answer import ComparisonRow
from perfdb.queries.series.selection import KEYS, Selection
from perfdb.records import Commit, Series
from perfdb.settings.gate import gate_settings
from perfdb.stats.verdicts.verdict import FLOOR, worsening
from perfdb.store.acceptances import Acceptance, acceptance_records
from perfdb.store.reads.reader import Reader
from perfdb.terms.filters import SERIES_KEYS, Term, parse_filter
from perfdb.terms.params import SHARED_PARAMS
from perfdb.terms.units import is_known


def is_adverse(row: ComparisonRow) -> bool:
    """Worse; or `changed` although its direction is known, which is a value that cannot be believed."""
    return row.verdict == "worse" or (row.verdict == "changed" and row.series.better is not None)


def is_regression(row: ComparisonRow) -> bool:
    return is_adverse(row) or row.verdict in ("failed", "missing")


def series_matching(project: Project, reader: Reader, where: str) -> Collection[Series]:
    """For a filter in perfdb.yaml, which serves many databases: a param that no series here has matches nothing."""
    keys = {*SERIES_KEYS, *SHARED_PARAMS, *(key for one in project.series(reader).values() for key in one.params)}
    strangers = [term for term in parse_filter(where) if term.key and term.key not in keys]
    for term in strangers:
        if slip := _slip_in(term, keys):
            raise UsageError(f"{project.settings.file}: in `where: {where}`, {slip}")
    return () if strangers else Selection(project, reader, where).series.values()


def _slip_in(term: Term, keys: Collection[str]) -> str | None:
    """A rule with a mistyped key would hold nothing, and the gate would pass."""
    if term.text.lstrip("-").startswith("params."):
        return None
    if term.key in KEYS or str(term.key).startswith("env."):
        return f"{term.key} is no key of a series. Use {', '.join(SERIES_KEYS)} or a param."
    if near := get_close_matches(str(term.key), sorted(keys), n=1, cutoff=0.8):
        return f"no series has the key {term.key}. Did you mean {near[0]}? If it is a param, write params.{term.key}."
    return None


def check_budget_units(project: Project) -> None:
    """A budget in a mistyped unit would hold nothing, and the gate would pass."""
    with project.store.reading() as reader:
        stored = {series.unit for series in project.series(reader).values()}
        for budget in gate_settings(project.settings).budgets:
            units = {series.unit for series in series_matching(project, reader, budget.where)}
            if units and budget.unit and budget.unit not in stored and not is_known(budget.unit):
                raise UsageError(
                    f"{project.settings.file}: the budget for {budget.where} is in `{budget.unit}`, which no result "
                    f"is.{suggestion(budget.unit, units)} Write the number in full, then the series' unit."
                )


def tolerances(project: Project, reader: Reader, overriding: float | None) -> dict[Series, float]:
    if overriding is not None:
        return dict.fromkeys(project.series(reader).values(), overriding)
    rules = gate_settings(project.settings).tolerances
    return {series: rule.within for rule in rules for series in series_matching(project, reader, rule.where)}


def standing_acceptances(project: Project, reader: Reader) -> list[Acceptance]:
    """Under the names that their series have today."""
    records = acceptance_records(reader)
    names = present_names(project, reader, {one.series for one in records}) if records else {}
    renamed = (one._replace(series=names.get(one.series, one.series)) for one in records)
    return [one for one in {(one.series, one.commit): one for one in renamed}.values() if one.reason is not None]


def acceptances_between(
    standing: Sequence[Acceptance], ancestry: Ancestry, base: Commit | None, head: Commit
) -> list[Acceptance]:
    """Once the base has the accepted commit too, a regression is a new one."""
    names = {head.name, *ancestry.between(base, head)} if standing else set()
    return [one for one in standing if ancestry.in_full(one.commit) in names]


def with_acceptances(rows: Sequence[ComparisonRow], acceptances: Sequence[Acceptance]) -> list[ComparisonRow]:
    if not acceptances:
        return list(rows)
    latest = {one.series: one for one in sorted(acceptances, key=lambda one: one.time)}
    return [
        replace(row, accepted=found.reason) if (found := latest.get(row.series)) and _covers(found, row) else row
        for row in rows
    ]


def _covers(acceptance: Acceptance, row: ComparisonRow) -> bool:
    """A series that has got worse again, by more than its noise, is not covered."""
    if not is_adverse(row) or row.head is None or acceptance.value is None:
        return row.verdict in ("failed", "missing") and acceptance.value is None
    if row.verdict == "changed":
        return row.head.value == acceptance.value
    further = worsening(acceptance.value, row.head.value, row.series.better)
    if row.low is None or row.high is None or row.change is None:
        return further <= FLOOR
    return further <= max(FLOOR, (row.high - row.low) / 2 / max(abs(1 + row.change), FLOOR))
