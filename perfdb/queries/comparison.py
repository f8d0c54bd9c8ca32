"""The answer of `compare`: two sides, series by series."""

from collections.abc import Sequence
from dataclasses import dataclass

from perfdb.analysis.verdicts import CHANGES, Verdict
from perfdb.queries.answer import Answer, Record, series_record
from perfdb.queries.points import relative_spread
from perfdb.records import Series


@dataclass(frozen=True, slots=True)
class Side:
    value: float
    values: Sequence[float]
    """One for each run."""
    run_ids: Sequence[str]

    @property
    def runs(self) -> int:
        return len(self.values)

    @property
    def spread(self) -> float | None:
        return relative_spread(self.values)


@dataclass(frozen=True, slots=True)
class ComparisonRow:
    series: Series
    base: Side | None
    head: Side | None
    verdict: Verdict
    confirmed: bool = False
    change: float | None = None
    low: float | None = None
    high: float | None = None
    notes: Sequence[str] = ()
    failed_run: str | None = None
    """The id of the run behind a `failed` verdict."""

    @property
    def suspect(self) -> bool:
        return self.verdict in CHANGES and not self.confirmed

    @property
    def states(self) -> list[str]:
        """What `is:` can ask of the row."""
        return [self.verdict, *["confirmed"] * self.confirmed, *["suspect"] * self.suspect]


@dataclass(frozen=True, slots=True)
class Comparison(Answer):
    base: str
    """The side's name, as shown."""
    head: str
    rows: Sequence[ComparisonRow]
    """Worst first."""
    notes: Sequence[str]

    def records(self) -> list[Record]:
        return [
            series_record(row.series)
            | {"base": _side_record(row.base), "head": _side_record(row.head), "change": row.change}
            | {"low": row.low, "high": row.high, "verdict": row.verdict, "confirmed": row.confirmed}
            | {"notes": list(row.notes)}
            for row in self.rows
        ]

    def facts(self) -> Record:
        return {"base": self.base, "head": self.head, "notes": list(self.notes)}


def _side_record(side: Side | None) -> Record | None:
    return {"value": side.value, "runs": side.runs} if side else None
