"""Plain rows as JSON and CSV."""

import csv
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any

import orjson

from perfdb.long_arrays import LongArray, pages_of
from perfdb.queries.answer import Answer, Record

_FORMULA = re.compile(r"'*[-=+@]")


def render_json(answer: Answer) -> str:
    return (
        orjson.dumps(_spelled({"rows": answer.records(), **answer.facts()}), option=orjson.OPT_INDENT_2).decode() + "\n"
    )


def json_line(value: object) -> str:
    return orjson.dumps(_spelled(value)).decode()


def write_json_lines(records: Iterable[Record], stream: IO[str]) -> None:
    for record in records:
        stream.writelines(chain(_pieces(record), "\n"))


def write_json(records: Iterable[Record], stream: IO[str]) -> None:
    """The shape of `render_json`, streamed."""
    opening = '{"rows": [\n'
    for record in records:
        stream.writelines(chain([opening], _pieces(record)))
        opening = ",\n"
    stream.write(opening.removeprefix(",\n") + "\n]}\n")


def _pieces(record: Record) -> Iterator[str]:
    """One row as JSON. Millions of samples are written a page at a time."""
    if not isinstance(record.get("samples"), LongArray):
        yield json_line(record)
        return
    long = {key: values for key, values in record.items() if isinstance(values, LongArray)}
    yield json_line({key: value for key, value in record.items() if key not in long})[:-1]
    for key, values in long.items():
        for number, page in enumerate(pages_of(values)):
            yield ("," if number else f',"{key}":[') + json_line(list(page))[1:-1]
        yield "]"
    yield "}"


def write_csv(records: Iterable[Record], stream: IO[str]) -> None:
    """Lists and mappings are JSON inside their cell; a side such as `base` becomes `base_value` and `base_runs`."""
    rows = map(_flat, records)
    if (first := next(rows, None)) is None:
        return
    writer = csv.DictWriter(stream, list(first), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(chain([first], rows))


def _flat(record: Record) -> Record:
    flat: Record = {}
    for key, value in record.items():
        if key in ("base", "head"):
            flat |= {f"{key}_{part}": _cell(value and value[part]) for part in ("value", "runs")}
        else:
            flat[key] = _cell(value)
    return flat


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value  # A spreadsheet would run it.
    if isinstance(value, dict | list | bool | LongArray):
        return json_line(value) if value or value is False else ""
    return _spelled(value)


def _spelled(value: Any) -> Any:
    """JSON has no NaN or infinity, so they are written as strings."""
    if isinstance(value, float):
        return (
            value if math.isfinite(value) else "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        )
    if isinstance(value, dict):
        return {key: _spelled(item) for key, item in value.items()}
    if not isinstance(value, list | tuple | LongArray):
        return value
    with suppress(TypeError):
        if math.isfinite(sum(value)):
            return list(value)
    return [_spelled(item) for item in value]
