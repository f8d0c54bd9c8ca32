"""Why: the modules and operators of two profiles, as a tree of what changed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.message import Message

from perfdb.queries.why.answer import Explanation
from perfdb.queries.why.tree import Branch, branches, path_to
from perfdb.records import Series
from perfdb.report.layouts.judge import why as layout
from perfdb.report.sheet import Table
from perfdb.report.words import work_name
from perfdb.terms.filters import filter_key, parse_filter
from perfdb.tui.keys import key
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.views.base.listed import ListedView
from perfdb.tui.views.base.view import next_stop
from perfdb.tui.widgets.line import Line
from perfdb.tui.widgets.table import TableWidget


@dataclass
class Walked(Message):
    """The user pressed → (1) or ← (-1) in the tree."""

    direction: int


class TreeTable(TableWidget[Branch]):
    """A table whose rows keep their order, and whose side arrows walk the tree."""

    def action_column(self, direction: int) -> None:
        self.post_message(Walked(direction))

    def sort(self, column: int | None, descending: bool) -> None:
        """Sorting would tear rows from their parents."""


class WhyView(ListedView[Explanation, Branch]):
    """Where the time of one step went on each side: modules, their operators, and those operators' kernels or shapes.

    It opens on the chief cause. → unfolds a row or enters it, and ← folds it or leaves it. ▲ and ▼ mark the way to
    what stands out.
    """

    label = "Why"
    filtered = False
    chart_share = 0
    lay_out = partial(layout.explanation_sheet, everything=True)
    DEFAULT_CSS = "WhyView .finding { text-wrap: wrap; height: 2; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("right,l", "walk(1)", "Unfold", "Unfold this row, or go into it"),
        key("left,h", "walk(-1)", "Fold", "Fold this row, or go to the one that holds it"),
        key("enter", "enter", "", "Unfold or fold this row"),
        key("n", "next_cause(1)", "Next cause", "Go to the next cause that stands out"),
        key("N", "next_cause(-1)", "", "Go to the cause before"),
    ]

    def __init__(self, scope: Scope, series: Series, commit: str, by: str = "") -> None:
        """The sides are named as for `compare`."""
        super().__init__(scope, TreeTable())
        self._series, self._commit, self._by = series, commit, by
        self._finding = Line(classes="finding")
        self._tree: list[Branch] = []
        self._unfolded: set[tuple[str, ...]] | None = None
        self._wanted: tuple[str, ...] | None = None
        """Where the cursor is to go once the table is filled."""
        self._cause = 0

    def body(self) -> ComposeResult:
        yield from (self._finding, *super().body())

    def reserved_lines(self) -> int:
        return 2

    def fetch(self) -> Explanation:
        found = self.scope.database.why(self._commit, by=self._by, where=self._where(), measure=False)
        self._tree = branches(found)
        return found

    def tabulate(self, answer: Explanation) -> Table[Branch]:
        if self._unfolded is None:
            self._unfolded = set()
            self._reveal(answer, 0)
        return layout.tree_table(answer, list(self._shown(self._tree)), self._unfolded)

    def summary(self, answer: Explanation) -> Sequence[Part]:
        return [work_name(self._series), layout.step_words(answer), (f"{answer.base}..{answer.head}", "dim")]

    def present(self, answer: Explanation) -> None:
        devices = [(f"{answer.notes[0]} ", "doubt")] if answer.devices else []
        self._finding.show(*devices, layout.finding(answer))
        if self._wanted:
            self.table.place_cursor(self.table.index_of(self._wanted) or 0)
            self._wanted = None

    def preview_row(self, item: Branch) -> None:
        calls = f"{item.calls[0]:,.4g} → {item.calls[1]:,.4g} calls a step" if item.calls else ""
        cause = f"{item.cause.name}: {layout.what_changed(item.cause)}" if item.cause else ""
        notes = self.answer.notes if self.answer and not cause else ()
        self.preview.describe(
            [(item.path[-1], "strong"), *item.path[-2:-1]], [calls, cause, *((n, "dim") for n in notes)]
        )

    def subject(self) -> Series:
        return self._series

    def words(self) -> list[str]:
        return ["why", *flag("--commit", self._commit), *flag("--by", self._by), "--where", self._where()]

    def on_walked(self, message: Walked) -> None:
        self.action_walk(message.direction)

    def action_walk(self, direction: int) -> None:
        if not (branch := self.item):
            return
        is_unfolded = branch.path in (self._unfolded or ())
        if branch.children and is_unfolded != (direction > 0):
            self.action_enter()
        elif direction > 0 and branch.children:
            self.table.action_move(1)
        elif direction < 0 and (above := self.table.index_of(branch.path[:-1])) is not None:
            self.table.action_move(above - self.table.cursor)

    def action_enter(self) -> None:
        if self.item and self.item.children and self._unfolded is not None:
            self._unfolded ^= {self.item.path}
            self.rearrange()

    def action_next_cause(self, direction: int) -> None:
        if self.answer and self.answer.causes:
            self._cause = next_stop(range(len(self.answer.causes)), self._cause, direction) or 0
            self._reveal(self.answer, self._cause)
            self.rearrange()

    def _reveal(self, answer: Explanation, rank: int) -> None:
        """Unfolds the way to the largest part of a cause, and sends the cursor there."""
        if answer.causes and self._unfolded is not None:
            self._wanted = path_to(answer, answer.causes[rank])
            self._unfolded |= {self._wanted[:depth] for depth in range(1, len(self._wanted))}

    def _shown(self, level: Sequence[Branch]) -> Iterator[Branch]:
        for branch in level:
            yield branch
            if branch.path in (self._unfolded or ()):
                yield from self._shown(branch.children)

    def _where(self) -> str:
        """The series' own filter, less the key by which the two sides differ."""
        axis = filter_key(self._by.partition("=")[0]) if self._by else None
        terms = parse_filter(self.scope.database.filter_for(self._series))
        return " ".join(term.text for term in terms if term.key != axis)
