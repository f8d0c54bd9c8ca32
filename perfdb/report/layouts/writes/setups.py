"""Lays out `setups`, and the part of an ingest's summary that says what was told apart."""

import re
import shlex
from collections.abc import Sequence

from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.safety.text import count
from perfdb.terms.params import param_text
from perfdb.writes.setups.apply import ToldApart
from perfdb.writes.setups.command import Setups

_COLUMNS = (
    Column("setup", shrinks=True),
    Column("runs", numeric=True),
    Column("benchmarks", shrinks=True),
    Column("such as", drop=1, shrinks=True),
)
_MOST_NAMED = 4


def setups_sheet(answer: Setups) -> Sheet:
    """One row for each value of each param that tells setups apart."""
    if not answer.rows:
        return ["None of these runs had to be told apart from others."]
    rows = [[f"{row.param}={row.value}", f"{row.runs:,}", _named(row.benchmarks), row.example] for row in answer.rows]
    return [Table(_COLUMNS, rows)]


def told_apart_lines(found: Sequence[ToldApart]) -> list[str | Toned]:
    """Which params were added and why, with the command that overrules the first of them."""
    if not found:
        return []
    lines: list[str | Toned] = [Toned("Told setups apart, so that they are not taken as repeats:", "strong")]
    for told in found[:_MOST_NAMED]:
        values = sorted(map(param_text, told.values))
        more = f" and {len(values) - _MOST_NAMED:,} more" if len(values) > _MOST_NAMED else ""
        source = "paths" if told.from_paths else "logs"
        lines.append(
            f"  {told.param}={', '.join(values[:_MOST_NAMED])}{more}, from the {source} of {_named(told.benchmarks)}"
        )
    if len(found) > _MOST_NAMED:
        lines.append(Toned(f"  and {count(len(found) - _MOST_NAMED, 'more param')}; `perfdb setups` lists them", "dim"))
    command = f"perfdb setups {_filter_for(found[0])}"
    return [*lines, f"  To name the param: {command} --name KEY", f"  If they are repeats: {command} --repeats"]


def _filter_for(told: ToldApart) -> str:
    values = sorted(map(param_text, told.values))
    can_be_listed = len(values) <= _MOST_NAMED and all(re.fullmatch(r"[\w.+~-]+", value) for value in values)
    return shlex.quote(f"{told.param}={','.join(values)}" if can_be_listed else f"{told.param}:*")


def _named(benchmarks: set[str]) -> str:
    return min(benchmarks) if len(benchmarks) == 1 else count(len(benchmarks), "benchmark")
