"""One line of toned text."""

from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget

from perfdb.report.sheet import Toned
from perfdb.tui.palette import painted

Part = str | Toned


class Line(Widget):
    """Cut at its end when too long, unless its styles let it wrap."""

    DEFAULT_CSS = "Line { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    _parts: tuple[Part, ...] = ()

    def show(self, *parts: Part) -> None:
        self._parts = parts
        self.refresh(layout=True)

    def render(self) -> Text:
        return painted(self.app.current_theme.dark, *self._parts)


def dotted(parts: Iterable[Part]) -> list[Part]:
    """Those that are not empty, with a dot between."""
    kept = [part for part in parts if (part if isinstance(part, str) else part.text)]
    return [piece for part in kept for piece in (Toned(" · ", "dim"), part)][1:]
