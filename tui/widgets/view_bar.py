"""The top line: the numbered views, and which database this is."""

from collections.abc import Sequence

from rich.cells import cell_len
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from perfdb.safety.text import plain
from perfdb.tui.palette import Part, split
from perfdb.tui.widgets.line import dotted
from perfdb.tui.widgets.strips import strip_of

_ROOM_FOR_BRAND = 100


class ViewBar(Widget):
    """Shows the views as tabs that can be clicked, and a status at the right."""

    COMPONENT_CLASSES = {"view-bar--chosen"}  # noqa: RUF012
    DEFAULT_CSS = """
    ViewBar { height: 1; background: $panel; }
    ViewBar > .view-bar--chosen { background: $primary; color: $background; text-style: bold; }
    """
    ALLOW_SELECT = False

    def __init__(self, labels: Sequence[str]) -> None:
        super().__init__()
        self._labels, self._chosen = labels, 0
        self._status: Sequence[Part] = ()

    def light(self, chosen: int) -> None:
        """Highlight one view's tab."""
        self._chosen = chosen
        self.refresh()

    def report(self, *status: Part) -> None:
        """Set the status. Put the most pressing part first, as those that do not fit are left out from the end."""
        if status != self._status:
            self._status = status
            self.refresh()

    def render_line(self, y: int) -> Strip:
        brand, tabs = self._pieces()
        before, after = "".join(tabs[: self._chosen]), "".join(tabs[self._chosen + 1 :])
        room = self.size.width - len(brand + "".join(tabs)) - 1
        fitting = (self._spans(self._status[:kept]) for kept in range(len(self._status), -1, -1))
        status = next((spans for spans in fitting if _length(spans) < room), [])
        lit = self.rich_style + self.get_component_rich_style("view-bar--chosen")
        pieces = [
            strip_of(self, [(brand, "key"), (before, "")]).crop(0, len(brand + before)),
            strip_of(self, [(tabs[self._chosen], "")], lit).crop(0, len(tabs[self._chosen])),
            strip_of(self, [(after + " " * (room - _length(status)), ""), *status]),
        ]
        return Strip.join(pieces).crop(0, self.size.width)

    async def on_click(self, event: events.Click) -> None:
        brand, tabs = self._pieces()
        for index, tab in enumerate(tabs):
            if 0 <= event.x - len(brand + "".join(tabs[:index])) < len(tab):
                await self.screen.run_action(f"view({index})")

    def _pieces(self) -> tuple[str, list[str]]:
        tabs = [f" {number} {label} " for number, label in enumerate(self._labels, 1)]
        if self.app.no_color:
            tabs[self._chosen] = f"[{tabs[self._chosen].strip()}]"
        return " perfdb " * (self.size.width >= _ROOM_FOR_BRAND), tabs

    def _spans(self, parts: Sequence[Part]) -> list[tuple[str, str]]:
        return [(plain(text), tone) for text, tone in map(split, dotted(parts))]


def _length(spans: Sequence[tuple[str, str]]) -> int:
    return sum(cell_len(text) for text, _ in spans)
