"""The frame around the views: the view bar, the stack that `esc` unwinds, the filter and the key bar."""

from importlib import import_module
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen

from perfdb.tui.keys import key, keys_of
from perfdb.tui.scope import Scope
from perfdb.tui.views.base.view import NARROW, TALL, Answered, Open, OpenFrontier, OpenHistory, OpenScaling, View
from perfdb.tui.widgets.bars import KeyBar, ViewBar
from perfdb.tui.widgets.filter_bar import FilterBar
from perfdb.tui.widgets.line import Line

_MODULES = {
    "Changes": "changes",
    "Browse": "list",
    "Diff": "compare",
    "Hardware": "matrix",
    "Coverage": "coverage",
    "Files": "sources",
    "Nodes": "nodes",
}
VIEWS = tuple(_MODULES)
"""In the order of their number keys. Each is the class `<Title>View`, imported when it is first shown."""

_LEAST_WIDTH, _LEAST_HEIGHT = 60, 16
_FILTER_KEYS = [key("tab", "", "Complete", ""), key("enter", "", "Keep", ""), key("escape", "", "Close", "")]
_PINNED = ("escape", "slash", "question_mark")
_MOST_STACKED = 30


class Frame(Screen[None]):
    """Shows one view at a time between the bars, and keeps the stack of views that were opened over it."""

    AUTO_FOCUS = ""
    VERTICAL_BREAKPOINTS = [(0, "-short"), (TALL, "-tall")]  # noqa: RUF012 (Textual declares these for instances)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (NARROW, "-wide")]  # noqa: RUF012
    DEFAULT_CSS = """
    Frame { layers: base cover; overflow: hidden; }
    Frame > #cramped { layer: cover; dock: top; height: 100%; background: $background; text-wrap: wrap;
                       content-align: center middle; text-align: center; display: none; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(str(index + 1), f"view({index})", priority=True) for index in range(len(VIEWS))),
        Binding("tab,shift+tab", "stay"),
        key("slash", "filter", "Filter", "Filter; it is kept from view to view", at_once=True),
        key("escape", "back", "Back", "Go back, or clear the filter", at_once=True),
        Binding("enter", "keep_filter", priority=True),
    ]

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self.scope, self.bar = scope, ViewBar(VIEWS)
        self.numbered: dict[int, View[Any]] = {}
        self.stack: list[View[Any]] = []
        self.filter_bar, self._key_bar = FilterBar(scope), KeyBar()
        self._stage, self._cramped = Container(), Line(id="cramped")
        self.filter_bar.display = False

    @property
    def view(self) -> View[Any] | None:
        """The view on top; None until the first has been chosen."""
        return self.stack[-1] if self.stack else None

    def compose(self) -> ComposeResult:
        yield from (self.bar, self._stage, self.filter_bar, self._key_bar, self._cramped)

    def on_resize(self) -> None:
        size = self.app.size
        needs = f"The dashboard needs {_LEAST_WIDTH} columns and {_LEAST_HEIGHT} rows"
        self._cramped.show(f"{needs}, and has {size.width} and {size.height}.")
        self._cramped.display = size.width < _LEAST_WIDTH or size.height < _LEAST_HEIGHT

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "keep_filter":
            return self.focused is self.filter_bar.input
        if action == "back":
            return len(self.stack) > 1 or self.focused is self.filter_bar.input or bool(self.filter_bar.input.value)
        return bool(self.view and self.view.filtered) if action in ("filter", "values") else True

    async def mounted_view(self, index: int) -> View[Any]:
        """The view with this number. If it is new, it is made and mounted hidden."""
        if index not in self.numbered:
            module = import_module(f"perfdb.tui.views.{_MODULES[VIEWS[index]]}")
            self.numbered[index] = getattr(module, f"{VIEWS[index]}View")(self.scope)
        view = self.numbered[index]
        if view.parent is None:
            view.display = False
            await self._stage.mount(view)
        return view

    async def action_view(self, index: int) -> None:
        view = await self.mounted_view(index)
        opened, self.stack = self.stack[1:], [view]
        self.bar.light(index)
        self._show_top()
        await self._stage.remove_children(opened)

    async def on_open(self, message: Open) -> None:
        message.view.trail = [view.label for view in self.stack]
        await self._stage.mount(message.view)
        self.stack.append(message.view)
        self._show_top()
        if len(self.stack) > _MOST_STACKED:
            await self.stack.pop(1).remove()

    async def on_open_history(self, message: OpenHistory) -> None:
        from perfdb.tui.views.history import HistoryView

        await self.on_open(Open(HistoryView(self.scope, message.target)))

    async def on_open_scaling(self, message: OpenScaling) -> None:
        from perfdb.tui.views.scaling import ScalingView

        await self.on_open(Open(ScalingView(self.scope, message.series)))

    async def on_open_frontier(self, message: OpenFrontier) -> None:
        from perfdb.tui.views.frontier import FrontierView

        await self.on_open(Open(FrontierView(self.scope, message.series)))

    async def action_back(self) -> None:
        """Leave the filter, else the view on top, else clear the filter."""
        if self.focused is self.filter_bar.input:
            self.action_keep_filter()
        elif len(self.stack) > 1:
            left = self.stack.pop()
            self._show_top()
            await left.remove()
        else:
            self.set_filter("")

    def action_stay(self) -> None:
        """Tab would otherwise take the focus out of the view."""

    def action_filter(self) -> None:
        self.filter_bar.display = True
        self.set_focus(self.filter_bar.input)
        self._key_bar.show(_FILTER_KEYS, ())

    def set_filter(self, text: str) -> None:
        """Replace the filter and apply it."""
        self.filter_bar.put(text)
        self.action_keep_filter()

    def action_keep_filter(self) -> None:
        self.on_filter_bar_changed()
        self._focus_view()

    def on_filter_bar_changed(self) -> None:
        if self.scope.where != (where := self.filter_bar.input.value.strip()):
            self.scope.where = where
            if self.view:
                self.filter_bar.display |= self.view.filtered and bool(where)
                self.view.reload()

    def on_answered(self, message: Answered) -> None:
        self.filter_bar.complain(message.problem)

    def show_keys(self) -> None:
        """Fill the key bar with the keys that apply now."""
        if self.view and self.focused is not self.filter_bar.input:
            own = {binding.key.split(",")[0]: binding for binding in keys_of(self.view) if binding.show}
            shared = {binding.key.split(",")[0]: binding for binding in keys_of(self) if binding.show}
            pinned = [shared.pop(name) for name in _PINNED if name in shared]
            self._key_bar.show([*own.values(), *shared.values()], pinned)

    def _focus_view(self) -> None:
        if self.view:
            self.view.take_focus()
            self.filter_bar.display = self.view.filtered and bool(self.filter_bar.input.value)
            self.show_keys()

    def _show_top(self) -> None:
        for view in self._stage.children:
            view.display = view is self.view
            if isinstance(view, View) and view is not self.view:
                view.rest()
        self._focus_view()
        if self.view:
            self.view.freshen()
