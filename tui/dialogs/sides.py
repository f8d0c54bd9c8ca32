"""Choosing the two sides of a diff, from one list of all that can be compared."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from textual.dom import DOMNode

from perfdb.git import short_name
from perfdb.queries.browse.values import ValueCount, Values
from perfdb.report.layouts.files.sources import values_table
from perfdb.report.sheet import Column, Row, Table, Toned
from perfdb.report.words import SUBJECT
from perfdb.safety.text import count
from perfdb.tui.dialogs.picker import pick
from perfdb.tui.scope import Scope, tell

_AXES = ("commit", "hardware", "backend", "precision", "batch_size", "mode", "compile", "provider", "threads")
_COLUMNS = (
    Column("kind"),
    Column("name", shrinks=True),
    Column("holds", numeric=True),
    Column("date", drop=2),
    SUBJECT,
)


class ChosenSides(NamedTuple):
    """Two values of one key, such as two commits or two devices."""

    key: str
    span: str
    """`A..B`."""

    @property
    def commit(self) -> str:
        """The value for `--commit`, if the sides are commits."""
        return self.span if self.key == "commit" else ""

    @property
    def by(self) -> str:
        """The value for `--by`, if they are not."""
        return "" if self.key == "commit" else f"{self.key}={self.span}"

    def swapped(self) -> "ChosenSides":
        """The same sides the other way round."""
        return ChosenSides(self.key, "..".join(self.span.split("..")[::-1]))


def choose_sides(node: DOMNode, scope: Scope, then: Callable[[ChosenSides], object]) -> None:
    """Ask for the base and then the head, and call `then` with both."""

    def gather() -> list[Values]:
        stored = {row.value for row in scope.database.values().rows if row.count > 1}
        found = [scope.database.values(key, scope.where, ref=scope.ref) for key in _AXES if key in stored]
        return [values for values in found if len(_choices(values)) > 1]

    def choose_base(axes: Sequence[Values]) -> None:
        if axes:
            choices = Table(_COLUMNS, [choice for values in axes for choice in _choices(values)])
            pick(node, "Compare from", choices, lambda chosen: choose_head(*chosen))
        else:
            tell(node, "There are no two commits, devices, backends or precisions here to compare.")

    def choose_head(values: Values, base: ValueCount) -> None:
        others = Table(_COLUMNS, [row for row in _choices(values) if row.item[1] != base])
        title = f"Compare {short_name(base.commit) or base.value} with"
        pick(node, title, others, lambda head: then(ChosenSides(values.key, f"{base.value}..{head[1].value}")))

    scope.ask(node, gather, choose_base, lane="act")


def _choices(values: Values) -> list[Row[tuple[Values, ValueCount]]]:
    choices = []
    for row in values_table(values).rows:
        one, (name, _, *rest) = row.item, row.cells
        if one.value is not None:
            held = count(one.count, "result") if values.counted == "results" else f"{one.count:,} series"
            choices.append(Row([Toned(values.key, "dim"), name, Toned(held, "dim"), *rest], (values, one)))
    return choices
