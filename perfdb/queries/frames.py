"""Turns an answer's rows into a pandas data frame."""

from collections.abc import Sequence
from typing import Any

from perfdb.errors import MissingExtraError

try:
    import pandas
except ImportError:
    raise MissingExtraError("A data frame", "pandas") from None

_SIDES = ("base", "head")
_OF_SIDES = ("base_value", "base_runs", "head_value", "head_runs")


def data_frame(records: Sequence[dict[str, Any]]) -> pandas.DataFrame:
    """A row for each record, with a column for each param. One whose name is taken is called `params.NAME`."""
    fields = dict.fromkeys(key for record in records for key in record)
    columns: dict[str, Any] = {}
    for field in fields:
        values = [record.get(field) for record in records]
        if field == "params":
            for key in dict.fromkeys(key for params in values for key in params or ()):
                column = _param_column([(params or {}).get(key) for params in values])
                columns[f"params.{key}" if key in fields or key in _OF_SIDES else key] = column
        elif field in _SIDES and all(value is None or isinstance(value, dict) for value in values):
            columns[f"{field}_value"] = pandas.array([side and side["value"] for side in values], dtype=float)
            columns[f"{field}_runs"] = [side["runs"] if side else 0 for side in values]
        elif field == "time":
            columns[field] = pandas.to_datetime(values, format="ISO8601", utc=True, errors="coerce")
        else:
            columns[field] = values
    return pandas.DataFrame(columns)


def _param_column(values: list[Any]) -> Any:
    """Batch sizes stay whole numbers where some rows have none."""
    are_whole = all(value is None or (type(value) is int and abs(value) < 2**63) for value in values)
    return pandas.array(values, dtype="Int64") if are_whole and None in values else values
