"""An answer laid out for reading: lines of text and tables, with no markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Tone = Literal["", "bad", "good", "doubt", "dim", "strong"]
"""Colour only repeats what a symbol and a word say."""


class Toned(NamedTuple):
    text: str
    tone: Tone = ""


@dataclass(frozen=True, slots=True)
class Column:
    title: str
    numeric: bool = False
    drop: int = 0
    """On a narrow terminal columns are dropped, the highest number first; 0 is never dropped."""
    shrinks: bool = False
    """Its cells may be shortened in the middle."""


@dataclass(frozen=True, slots=True)
class Table:
    """A column whose every cell is empty is left out."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[str | Toned]]


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Lines whose spacing matters: a chart, or part of a log."""

    lines: Sequence[str]


Sheet = Sequence[str | Toned | Table | Verbatim]


def toned(cell: str | Toned) -> Toned:
    return cell if isinstance(cell, Toned) else Toned(cell)


def filled_columns(table: Table) -> list[int]:
    return [i for i in range(len(table.columns)) if any(toned(row[i]).text for row in table.rows)]
