"""The lines at the top and the bottom of the screen, whose words can be clicked."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget

from perfdb.report.renderers.cells import text_width
from perfdb.safety.text import plain
from perfdb.tui.keys import spelled
from perfdb.tui.palette import Part, split, strip_of
from perfdb.tui.widgets.line import dotted

_ROOM_FOR_BRAND = 100


class _Word(NamedTuple):
    text: str
    tone: str = ""
    on_click: Callable[[], object] | None = None


class ClickableBar(Widget):
    """One line with words at both its ends."""

    DEFAULT_CSS = "ClickableBar { height: 1; background: $panel; }"
    ALLOW_SELECT = False

    def ends(self) -> tuple[list[_Word], list[_Word]]:
        """The words at the left, and those at the right."""
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        return strip_of(self, [(word.text, word.tone) for word in self._words()])

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for word in self._words():
            if 0 <= x < text_width(word.text) and word.on_click:
                word.on_click()
            x -= text_width(word.text)

    def _words(self) -> list[_Word]:
        left, right = self.ends()
        return [*left, _Word(" " * (self.size.width - _width([*left, *right]))), *right]


class ViewBar(ClickableBar):
    """The top line: a tab for each numbered view, and a status at the right."""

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

    def ends(self) -> tuple[list[_Word], list[_Word]]:
        tabs = [_Word(" perfdb ", "key")] if self.size.width >= _ROOM_FOR_BRAND else []
        for index, label in enumerate(self._labels):
            is_chosen, text = index == self._chosen, f"{index + 1} {label}"
            go = partial(self.call_later, self.screen.run_action, f"view({index})")
            tabs.append(_Word(f"[{text}]" if is_chosen and self.app.no_color else f" {text} ", "tab" * is_chosen, go))
        for kept in range(len(self._status), 0, -1):
            status = [_Word(plain(text), tone) for text, tone in map(split, [*dotted(self._status[:kept]), " "])]
            if _width([*tabs, *status]) < self.size.width:
                return tabs, status
        return tabs, []


class KeyBar(ClickableBar):
    """The bottom line: the keys that matter here, with what they do."""

    _left: Sequence[Binding] = ()
    _right: Sequence[Binding] = ()

    def show(self, left: Sequence[Binding], right: Sequence[Binding]) -> None:
        """Show as many of `left` as fit beside all of `right`."""
        self._left, self._right = left, right
        self.refresh()

    def ends(self) -> tuple[list[_Word], list[_Word]]:
        left: list[_Word] = []
        right = [word for binding in self._right for word in self._hint(binding)]
        for hint in map(self._hint, self._left):
            if _width([*left, *hint, *right]) <= self.size.width:
                left += hint
        return left, right

    def _hint(self, binding: Binding) -> list[_Word]:
        press = partial(self.app.simulate_key, binding.key.split(",")[0])
        return [_Word(f" {spelled(binding)}", "key", press), _Word(f" {binding.description} ", "", press)]


def _width(words: Sequence[_Word]) -> int:
    return sum(text_width(word.text) for word in words)
