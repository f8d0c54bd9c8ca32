"""What every answer has in common: plain rows, for JSON, CSV and data frames."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from perfdb.records import Series
from perfdb.stored import Workload

if TYPE_CHECKING:
    import pandas

Record = dict[str, Any]


class Answer(ABC):
    """What a query gives back."""

    @abstractmethod
    def records(self) -> list[Record]:
        """The rows of `--format json`, as `pandas.DataFrame` takes them."""

    def facts(self) -> Record:
        """What `--format json` says beside its rows."""
        return {}

    def to_pandas(self) -> "pandas.DataFrame":
        """The rows as a data frame, with a column for each param."""
        from perfdb.queries.frames import data_frame

        return data_frame(self.records())

    # IPython looks for these two on the answer itself, so they reach up to the layer that shows answers.
    def _repr_html_(self) -> str:
        from perfdb.report.web.notebook import notebook_html

        return notebook_html(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        from perfdb.report.web.notebook import notebook_text

        printer.text(notebook_text(self))


def workload_record(of: Series | Workload) -> Record:
    """The JSON fields that say what ran, and where."""
    return {
        "benchmark": of.benchmark,
        "backend": of.backend or None,
        "params": dict(of.params),
        "hardware": of.hardware,
    }


def series_record(series: Series) -> Record:
    """The JSON fields that name a series. A workload that only ever failed has no metric, which is null."""
    return workload_record(series) | {"metric": series.metric or None, "unit": series.unit, "better": series.better}


def series_row(series: Series, fields: Record) -> Record:
    """A row about one series: its name, these fields, and whether perfdb derived its metric."""
    return series_record(series) | fields | {"derived": series.derived}


def series_order(series: Series) -> tuple[object, ...]:
    """A sort key: by name, with batch size 2 before 16."""
    params = [
        (key, (1, 0, value) if isinstance(value, str) else (0, value, "")) for key, value in series.params.items()
    ]
    return series.benchmark, series.hardware or "", series.backend, params, series.metric, series.unit
