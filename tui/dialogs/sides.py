"""Choosing the two sides of a diff, from one list of all that can be compared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.dom import DOMNode

from perfdb.queries.values import ValueCount, Values
from perfdb.report.layouts.sources import value_cells
from perfdb.report.sheet import Column, toned
from perfdb.safety.text import count
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.scope import Scope, tell
from perfdb.tui.widgets.rows import Cell

_AXES = ("commit", "hardware", "backend", "precision", "batch_size", "mode", "compile", "provider", "threads")
_COLUMNS = (
    Column("kind"),
    Column("name", shrinks=True),
    Column("holds", numeric=True),
    Column("date", drop=1),
    Column("subject", shrinks=True),
)


class ChosenSides(NamedTuple):
    key: str
    span: str
    """`A..B`."""

    @property
    def commit(self) -> str:
        return self.span if self.key == "commit" else ""

    @property
    def by(self) -> str:
        return "" if self.key == "commit" else f"{self.key}={self.span}"

    def swapped(self) -> "ChosenSides":
        return ChosenSides(self.key, "..".join(self.span.split("..")[::-1]))


def choose_sides(node: DOMNode, scope: Scope, then: Callable[[ChosenSides], object]) -> None:
    def gather() -> list[Values]:
        stored = {row.value for row in scope.database.values().rows if row.count > 1}
        found = [scope.database.values(key, scope.where, ref=scope.ref) for key in _AXES if key in stored]
        return [values for values in found if len(_choices(values)) > 1]

    def choose_base(axes: Sequence[Values]) -> None:
        if axes:
            choices = [choice for values in axes for choice in _choices(values)]
            pick(node, "Compare from", _COLUMNS, choices, lambda chosen: choose_head(*chosen))
        else:
            tell(node, "There are no two commits, devices, backends or precisions here to compare.")

    def choose_head(values: Values, base: ValueCount) -> None:
        others = [(chosen[1], cells) for chosen, cells in _choices(values) if chosen[1] != base]
        title = f"Compare {toned(value_cells(base)[0]).text} with"
        pick(node, title, _COLUMNS, others, lambda head: then(ChosenSides(values.key, f"{base.value}..{head.value}")))

    scope.ask(node, gather, choose_base, lane="act")


def _choices(values: Values) -> list[tuple[tuple[Values, ValueCount], Sequence[Cell]]]:
    choices: list[tuple[tuple[Values, ValueCount], Sequence[Cell]]] = []
    for row in values.rows:
        if row.value is not None:
            name, _, *rest = value_cells(row)
            held = count(row.count, "result") if values.counted == "results" else f"{row.count:,} series"
            choices.append(((values, row), [(values.key, "dim"), name, (held, "dim"), *rest]))
    return choices
