"""Nodes: the machines of each model, ranked against their peers."""

from collections.abc import Sequence
from typing import ClassVar

from textual.binding import BindingType

from perfdb.queries.nodes import Node, Nodes, NodeSeries
from perfdb.report.layouts.judge import nodes as layout
from perfdb.report.sheet import Sheet, Table
from perfdb.safety.text import count
from perfdb.terms.filters import exact_term
from perfdb.terms.units import show_change, show_value
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base.listed import ListedView, SeriesView
from perfdb.tui.views.base.view import Target


class NodesView(ListedView[Nodes, Node]):
    """Each machine against the others of its model, with those that stand out first.

    A negative change is slower. The chart shows the machine as a percentage of its peers.
    """

    label = "Nodes"
    said_once = ("hardware",)
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "enter", "Series", "Show this machine series by series"),
        key("z", "fill", "", "Fill the screen with the chart"),
    ]

    def fetch(self) -> Nodes:
        return self.scope.database.nodes(self.scope.where, ref=self.scope.ref)

    def tabulate(self, answer: Nodes) -> Table[Node]:
        return layout.nodes_table(answer.rows)

    def summary(self, answer: Nodes) -> Sequence[Part]:
        return layout.nodes_headline(answer) if answer.rows else []

    def preview_row(self, item: Node) -> None:
        notes = self.answer.notes if self.answer else ()
        failures = f"! {count(item.failed_runs, 'run')} failed" if item.failed_runs else ""
        facts: list[Part] = [layout.node_story(item), (failures, "bad"), *((note, "doubt") for note in notes)]
        self.preview.describe([(item.host, "strong"), item.hardware or "unknown hardware"], facts)
        self.preview.load((item.host, item.hardware), lambda: [(layout.node_chart(item), None)])

    def words(self) -> list[str]:
        return ["nodes", *self.scope_words()]

    def laid_out(self, answer: Nodes) -> tuple[Nodes, Sheet]:
        return answer, layout.nodes_sheet(answer, everything=True)

    def action_enter(self) -> None:
        if node := self.item:
            self.open(MachineView(self.scope, node))


class MachineView(SeriesView[Nodes, NodeSeries]):
    """One machine against its peers, series by series. The history below is that of all the machines."""

    label = "Machine"
    said_once = ("metric",)

    def __init__(self, scope: Scope, node: Node) -> None:
        super().__init__(scope)
        self._terms = f"{exact_term('host', node.host)} {exact_term('hardware', node.hardware)}"

    def fetch(self) -> Nodes:
        return self.scope.database.nodes(self._where(), ref=self.scope.ref)

    def tabulate(self, answer: Nodes) -> Table[NodeSeries]:
        return layout.node_series_table([one for node in answer.rows for one in node.series])

    def summary(self, answer: Nodes) -> Sequence[Part]:
        return [layout.node_story(node) for node in answer.rows]

    def preview_row(self, item: NodeSeries) -> None:
        value = show_value(item.value, item.series.unit)
        self.preview_series(item, [(value, "strong"), f"{show_change(item.change)} against its peers"])

    def target(self, item: NodeSeries) -> Target:
        return Target(item.series)

    def words(self) -> list[str]:
        return ["nodes", "--where", self._where(), *flag("--ref", self.scope.ref), "--all"]

    def laid_out(self, answer: Nodes) -> tuple[Nodes, Sheet]:
        return answer, layout.nodes_sheet(answer, everything=True)

    def _where(self) -> str:
        return f"{self.scope.where} {self._terms}".strip()
