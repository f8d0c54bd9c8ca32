"""What every view shares: it asks the API in a worker, then shows the answer or says why there is none."""

from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget

from perfdb.filters import FilterError
from perfdb.report.sheet import Toned
from perfdb.tui.scope import Scope, ask
from perfdb.tui.widgets.line import Line, Part

T = TypeVar("T")


@dataclass
class Open(Message):
    """Put a view on top of this one; `esc` comes back."""

    view: "View[Any]"


@dataclass
class Filtered(Message):
    """A view has tried the filter."""

    problem: str = ""


class View(Vertical, Generic[T], can_focus=True):
    """A view gives `body`, `fetch` and `present`, and its keys in BINDINGS."""

    DEFAULT_CSS = """
    View > .body { height: 1fr; }
    View > .empty { height: 1fr; padding: 0 6; text-wrap: wrap; content-align: center middle; text-align: center; }
    """
    label: ClassVar[str]
    filtered: ClassVar[bool] = True
    """Whether the filter applies to it."""

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self.scope = scope
        self.trail: list[str] = []
        """The labels of the views beneath it."""
        self._headline, self._empty = Line(), Line(classes="empty")
        self._body = Vertical(classes="body")
        self._answered = False

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def fetch(self) -> T:
        """Runs in a thread, so it touches no widget."""
        raise NotImplementedError

    def present(self, answer: T) -> None:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._headline
        with self._body:
            yield from self.body()
        yield self._empty

    def on_mount(self) -> None:
        self.headline()
        self.say("Loading…")

    def reload(self) -> None:
        ask(self, self.fetch, self._succeed, self._fail)

    def take_focus(self) -> None:
        """The view itself holds the focus while it is empty, so that its keys still work."""
        inner: list[Widget] = [widget for widget in self._body.query("*") if widget.can_focus]
        self.screen.set_focus(inner[0] if inner and self._body.display else self, scroll_visible=False)

    def headline(self, *parts: Part) -> None:
        trail = "".join(f"{label} › " for label in self.trail)
        self._headline.show(Toned(trail, "dim"), Toned(self.label, "strong"), "  ", *parts)

    def say(self, why_empty: str) -> None:
        """Put a message in place of the body: why there is nothing, and what to do."""
        self._empty.show(why_empty)
        self._body.display, self._empty.display = not why_empty, bool(why_empty)

    def _succeed(self, answer: T) -> None:
        self._answered = True
        self.say("")
        self.present(answer)
        self._settle("")

    def _fail(self, error: Exception) -> None:
        mistyped = isinstance(error, FilterError)
        if not (mistyped and self._answered):  # A half-typed term keeps the last good rows.
            self._answered = False
            self.headline()
            self.say(str(error))
        self._settle(str(error) if mistyped else "")

    def _settle(self, problem: str) -> None:
        if self.display:
            self.post_message(Filtered(problem))
            if self.screen.focused is None or self in self.screen.focused.ancestors_with_self:
                self.take_focus()
