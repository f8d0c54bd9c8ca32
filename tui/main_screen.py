"""The frame around the views: the view bar, the stack that `esc` unwinds, the filter and the footer."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Footer

from perfdb.queries.overview import Overview
from perfdb.report.sheet import Toned
from perfdb.text import count
from perfdb.tui.scope import Scope, ask
from perfdb.tui.views.base import Filtered, Open, View
from perfdb.tui.widgets.filter_bar import FilterBar
from perfdb.tui.widgets.line import Line, dotted
from perfdb.tui.widgets.view_bar import ViewBar

_LEAST_WIDTH, _LEAST_HEIGHT = 60, 16


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (30, "-tall")]  # noqa: RUF012 (Textual declares it for instances)
    DEFAULT_CSS = """
    MainScreen { layers: base cover; }
    MainScreen > #cramped { layer: cover; dock: top; height: 100%; background: $background; text-wrap: wrap;
                            content-align: center middle; text-align: center; display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(index + 1), f"view({index})", "Go to a view", show=False) for index in range(9)),
        Binding("slash", "filter", "Filter"),
        Binding("escape", "back", "Back"),
        Binding("ctrl+r", "reload", "Reload", show=False),
    ]

    def __init__(self, scope: Scope, views: Sequence[View[Any]], first: int) -> None:
        super().__init__()
        self._scope, self._views, self._first = scope, views, first
        self._stack = [views[first]]
        self._bar = ViewBar([view.label for view in views])
        self._stage, self._filter, self._cramped = Container(*views), FilterBar(scope.where), Line(id="cramped")

    @property
    def view(self) -> View[Any]:
        return self._stack[-1]

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._stage, self._filter, Footer(show_command_palette=False), self._cramped)

    def on_mount(self) -> None:
        self._cramped.show(f"The dashboard needs {_LEAST_WIDTH} columns and {_LEAST_HEIGHT} rows. Enlarge the window.")
        self.action_view(self._first)

    def on_resize(self) -> None:
        self._cramped.display = self.app.size.width < _LEAST_WIDTH or self.app.size.height < _LEAST_HEIGHT

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return len(self._stack) > 1 or self._filter.input.has_focus or bool(self._filter.input.value)
        return self.view.filtered if action == "filter" else True

    def action_view(self, index: int) -> None:
        if index < len(self._views):
            for view in self._stack[1:]:
                view.remove()
            self._stack = [self._views[index]]
            self._bar.light(index)
            self._show_top()

    async def on_open(self, message: Open) -> None:
        message.view.trail = [view.label for view in self._stack]
        self._stack.append(message.view)
        await self._stage.mount(message.view)
        self._show_top()

    def action_back(self) -> None:
        """Leave the filter, else the view on top, else clear the filter."""
        if self._filter.input.has_focus:
            self._leave_filter()
        elif len(self._stack) > 1:
            self._stack.pop().remove()
            self._show_top()
        else:
            self._filter.input.value = ""
            self._leave_filter()

    def action_reload(self) -> None:
        self.view.reload()
        database, ref = self._scope.database, self._scope.ref
        ask(self, lambda: database.overview(ref=ref), self._describe, lambda _: self._bar.status.show())

    def action_filter(self) -> None:
        self._filter.display = True
        self.set_focus(self._filter.input)

    def on_input_submitted(self) -> None:
        self._leave_filter()

    def on_filter_bar_changed(self) -> None:
        if self._scope.where != (where := self._filter.input.value.strip()):
            self._scope.where = where
            self.view.reload()

    def on_filtered(self, message: Filtered) -> None:
        self._filter.complain(message.problem)

    def _leave_filter(self) -> None:
        self.on_filter_bar_changed()
        self._focus_view()

    def _focus_view(self) -> None:
        self.view.take_focus()
        self._filter.display = self.view.filtered and bool(self._filter.input.value)
        self.refresh_bindings()

    def _show_top(self) -> None:
        for view in self._stage.children:
            view.display = view is self.view
        self._focus_view()
        self.action_reload()

    def _describe(self, overview: Overview) -> None:
        facts = [count(overview.results, "result"), count(len(overview.commits), "commit"), overview.ref or ""]
        name = PurePath(self._scope.database.name).name
        self._bar.status.show(*dotted([name, *(Toned(fact, "dim") for fact in facts)]))
