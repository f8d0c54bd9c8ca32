"""What every view shares: it asks the API in a worker, then shows the answer or says why there is none."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.message import Message
from textual.widget import Widget
from textual.worker import Worker

from perfdb.queries.answer import Answer
from perfdb.records import Series
from perfdb.report.sheet import Sheet
from perfdb.terms.filters import FilterError
from perfdb.tui.palette import Part
from perfdb.tui.scope import Scope, flag
from perfdb.tui.widgets.line import Line, dotted

if TYPE_CHECKING:
    from perfdb.runners.launch.launch import Launch
    from perfdb.tui.job import BackgroundLaunch

T = TypeVar("T")
NARROW, TALL = 100, 30
"""Fewer columns than the first is narrow, and as many rows as the second is tall."""


@dataclass
class Open(Message):
    """Put a view on top of this one; `esc` comes back."""

    view: "View[Any]"


@dataclass
class Answered(Message):
    """A view has tried the filter."""

    problem: str = ""


class Wrote(Message):
    """A view has changed the database."""


@dataclass
class Start(Message):
    job: "BackgroundLaunch"


class View(Vertical, Generic[T], can_focus=True):
    """A view gives `body`, `fetch`, `present`, `words` and `laid_out`, and its keys in BINDINGS."""

    DEFAULT_CSS = """
    View > .body { height: 1fr; }
    View > .empty { height: 1fr; padding: 0 6; text-wrap: wrap; content-align: center middle; text-align: center; }
    View.-full .beside-chart { display: none; }
    """
    label: ClassVar[str]
    purpose: ClassVar[str]
    """A sentence or two, for the help."""
    filtered: ClassVar[bool] = True
    """Whether the filter applies to it."""

    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self.scope = scope
        self.trail: list[str] = []
        """The labels of the views beneath it."""
        self.answer: T | None = None
        self._headline, self._empty = Line(), Line(classes="empty")
        self._body = Vertical(classes="body")
        self._asking: Worker[None] | None = None
        self._asked_at: object = ()
        self._problem = ""
        """With the filter, while the answer is that of an earlier one."""

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def fetch(self) -> T:
        """Runs in a thread, so it touches no widget."""
        raise NotImplementedError

    def present(self, answer: T) -> None:
        raise NotImplementedError

    def words(self) -> list[str]:
        """The arguments of `perfdb` that print the same answer. Runs in a thread."""
        raise NotImplementedError

    def laid_out(self, answer: T) -> tuple[Answer, Sheet]:
        """For export. Runs in a thread."""
        raise NotImplementedError

    def subject(self) -> Series | None:
        """The series or the work under the cursor."""
        return None

    def launch(self, subject: Series | None) -> "tuple[Launch | None, str]":
        """What measures the subject, if that is known; else anything that says why not. Runs in a thread."""
        return self.scope.database.launch_for(subject) if subject else None, ""

    def rerun(self) -> bool:
        """Whether it has a way of its own to measure the subject again, and has taken it."""
        return False

    def compose(self) -> ComposeResult:
        yield self._headline
        with self._body:
            yield from self.body()
        yield self._empty

    def on_mount(self) -> None:
        self.headline()
        self.say("Loading…")

    @property
    def settled(self) -> bool:
        """Whether no query is under way."""
        return self._asking is None or self._asking.is_finished

    def reload(self) -> None:
        self._asked_at = self._circumstances()
        self._asking = self.scope.ask(self, self.fetch, self._succeed, self._fail)

    def rearrange(self, arranged: Callable[[T], T]) -> None:
        """Show the answer in another way without asking for it again. `arranged` runs in a thread."""
        if self.answer is None or self._problem or not self.settled:
            self.reload()
        else:
            self._asking = self.scope.ask(self, partial(arranged, self.answer), self._succeed, self._fail)

    def freshen(self) -> None:
        """Reload if anything has changed. A query under way is let finish, or a busy writer would starve the view."""
        if self._asked_at != self._circumstances() and self.settled:
            self.reload()

    def rest(self) -> None:
        """Give up a query that nobody is looking at."""
        if self._asking and not self._asking.is_finished:
            self._asking.cancel()
            self._asking, self._asked_at = None, ()

    def take_focus(self) -> None:
        """The view itself holds the focus while it is empty, so that its keys still work."""
        inner: list[Widget] = [widget for widget in self._body.walk_children(Widget) if widget.can_focus]
        self.screen.set_focus(inner[0] if inner and self._body.display else self, scroll_visible=False)

    def headline(self, *parts: Part) -> None:
        trail = self.trail if len(self.trail) < 3 else [self.trail[0], "…"]
        before = "".join(f"{label} › " for label in trail)
        self._headline.show((before, "dim"), (self.label, "strong"), "  ", *dotted(parts))

    def say(self, why_empty: str) -> None:
        """Put a message in place of the body: why there is nothing, and what to do."""
        self._empty.show(why_empty)
        self._body.display, self._empty.display = not why_empty, bool(why_empty)

    def say_empty(self, *reasons: str) -> None:
        self.say(" ".join([*reasons, *["Press / to change the filter."] * bool(self.scope.where)]))

    def open(self, view: "View[Any]") -> None:
        self.post_message(Open(view))

    def scope_words(self) -> list[str]:
        return [*flag("--where", self.scope.where), *flag("--ref", self.scope.ref)]

    def action_fill(self) -> None:
        self.toggle_class("-full")
        self.take_focus()

    def _circumstances(self) -> object:
        return self.scope.revision, self.scope.settings_changes, self.scope.where * self.filtered

    def _succeed(self, answer: T) -> None:
        self.answer = answer
        self.say("")
        self.present(answer)
        self._settle("")

    def _fail(self, error: Exception) -> None:
        mistyped = isinstance(error, FilterError)
        if not (mistyped and self.answer is not None):  # A half-typed term keeps the last good rows.
            self.answer = None
            self.headline()
            self.say(str(error))
        self._settle(str(error) if mistyped else "")

    def _settle(self, problem: str) -> None:
        self._problem = problem
        if self.display:
            self.post_message(Answered(problem))
            if self.screen.focused is None or self in self.screen.focused.ancestors_with_self:
                self.take_focus()
