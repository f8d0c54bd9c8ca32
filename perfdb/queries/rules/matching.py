"""Finds the series that a rule in perfdb.yaml is about."""

from collections.abc import Collection
from difflib import get_close_matches

from perfdb.errors import UsageError
from perfdb.project import Project
from perfdb.queries.series.selection import KEYS, Selection
from perfdb.records import Series
from perfdb.settings.gate import gate_settings
from perfdb.store.reads.reader import Reader
from perfdb.terms.filters import SERIES_KEYS, Term, parse_filter
from perfdb.terms.params import SHARED_PARAMS


def series_matching(project: Project, reader: Reader, where: str) -> Collection[Series]:
    """The series that a rule's filter picks. A key that looks mistyped is an error; another unknown one picks none."""
    keys = {*SERIES_KEYS, *SHARED_PARAMS, *(key for one in project.series(reader).values() for key in one.params)}
    strangers = [term for term in parse_filter(where) if term.key and term.key not in keys]
    for term in strangers:
        if slip := _slip_in(term, keys):
            raise UsageError(f"{project.settings.file}: in `where: {where}`, {slip}")
    return () if strangers else Selection(project, reader, where, env_for_params=False).series.values()


def _slip_in(term: Term, keys: Collection[str]) -> str | None:
    """Says what is wrong with a key that no series has, unless it may be a param of another database."""
    if term.text.lstrip("-").startswith("params."):
        return None
    if term.key in KEYS or str(term.key).startswith("env."):
        return f"{term.key} is no key of a series. Use {', '.join(SERIES_KEYS)} or a param."
    if near := get_close_matches(str(term.key), sorted(keys), n=1, cutoff=0.8):
        return f"no series has the key {term.key}. Did you mean {near[0]}? If it is a param, write params.{term.key}."
    return None


def tolerances(project: Project, reader: Reader, overriding: float | None) -> dict[Series, float]:
    """Each series' tolerance, where one is set. The last rule that matches holds, unless one overrides them all."""
    if overriding is not None:
        return dict.fromkeys(project.series(reader).values(), overriding)
    rules = gate_settings(project.settings).tolerances
    return {series: rule.within for rule in rules for series in series_matching(project, reader, rule.where)}


def tolerance_terms(project: Project) -> list[Term]:
    """The terms of every tolerance's filter. To give a metric a tolerance is to ask for it to be judged."""
    return [term for rule in gate_settings(project.settings).tolerances for term in parse_filter(rule.where)]
