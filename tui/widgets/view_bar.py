"""The top line: the numbered views, and which database this is."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Label

from perfdb.tui.widgets.line import Line


class Tab(Label):
    def __init__(self, index: int, label: str) -> None:
        super().__init__(markup=False)
        self._index, self._label = index, label

    def light(self, chosen: int) -> None:
        name, lit = f"{self._index + 1} {self._label}", chosen == self._index
        self.set_class(lit, "-chosen")
        self.update(f"[{name}]" if lit and self.app.no_color else f" {name} ")

    async def on_click(self) -> None:
        await self.screen.run_action(f"view({self._index})")


class ViewBar(Horizontal):
    DEFAULT_CSS = """
    ViewBar { height: 1; background: $panel; }
    ViewBar > #brand { padding: 0 1; color: $primary; text-style: bold; }
    ViewBar > Tab { margin-left: 1; color: $foreground 75%; }
    ViewBar > Tab:hover { background: $primary 20%; }
    ViewBar > Tab.-chosen { background: $primary; color: $background; text-style: bold; }
    ViewBar > Line { width: 1fr; text-align: right; }
    """

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._tabs = [Tab(index, label) for index, label in enumerate(labels)]
        self.status = Line()

    def compose(self) -> ComposeResult:
        yield from (Label("perfdb", id="brand"), *self._tabs, self.status)

    def light(self, chosen: int) -> None:
        for tab in self._tabs:
            tab.light(chosen)
