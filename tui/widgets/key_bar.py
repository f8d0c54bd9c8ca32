"""The bottom line: the keys that matter here, as many as fit. Each can be clicked."""

from collections.abc import Sequence

from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from perfdb.tui.keys import spelled
from perfdb.tui.widgets.strips import strip_of


class KeyBar(Widget):
    """Shows keys with what they do."""

    DEFAULT_CSS = "KeyBar { height: 1; background: $panel; }"
    ALLOW_SELECT = False
    _left: Sequence[Binding] = ()
    _right: Sequence[Binding] = ()

    def show(self, left: Sequence[Binding], right: Sequence[Binding]) -> None:
        """Show as many of `left` as fit beside all of `right`."""
        self._left, self._right = left, right
        self.refresh()

    def render_line(self, y: int) -> Strip:
        spans, end = [], 0
        for start, binding in self._placed():
            spans += [(" " * (start - end), ""), (f" {spelled(binding)}", "key"), (f" {binding.description} ", "")]
            end = start + _width(binding)
        return strip_of(self, spans)

    def on_click(self, event: events.Click) -> None:
        for start, binding in self._placed():
            if start <= event.x < start + _width(binding):
                self.app.simulate_key(binding.key.split(",")[0])

    def _placed(self) -> list[tuple[int, Binding]]:
        placed, at, limit = [], 0, self.size.width - sum(map(_width, self._right))
        for binding in self._left:
            if at + _width(binding) <= limit:
                placed.append((at, binding))
                at += _width(binding)
        for binding in self._right:
            placed.append((limit, binding))
            limit += _width(binding)
        return placed


def _width(binding: Binding) -> int:
    return len(spelled(binding)) + len(binding.description) + 3
