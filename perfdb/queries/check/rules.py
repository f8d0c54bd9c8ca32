"""Until writes/accept.py has moved."""

from perfdb.queries.compare.answer import ComparisonRow
from perfdb.queries.rules.acceptances import acceptances_between as acceptances_between
from perfdb.queries.rules.acceptances import standing_acceptances as standing_acceptances


def is_regression(row: ComparisonRow) -> bool:
    return row.is_regression
