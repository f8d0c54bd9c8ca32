"""The line where the filter is typed. It stays in sight for as long as a filter applies."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.timer import Timer
from textual.widgets import Input, Label

from perfdb.report.sheet import Toned
from perfdb.tui.widgets.line import Line

_PAUSE_SECONDS = 0.1


class FilterBar(Horizontal):
    DEFAULT_CSS = """
    FilterBar { height: auto; background: $surface; }
    FilterBar > Label { padding: 0 1; color: $primary; text-style: bold; }
    FilterBar > Input, FilterBar > Input:focus { width: 1fr; background: $surface; background-tint: transparent; }
    FilterBar > Line { width: auto; max-width: 65%; height: auto; max-height: 3; text-wrap: wrap; }
    """

    class Changed(Message):
        """Typing has paused."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.input = Input(
            text, placeholder="bert hw:h100 batch>=8 -metric:memory", compact=True, select_on_focus=False
        )
        self._problem = Line()
        self._timer: Timer | None = None

    def compose(self) -> ComposeResult:
        yield from (Label("/"), self.input, self._problem)

    def complain(self, problem: str) -> None:
        self._problem.show(Toned(problem and f"! {problem}", "doubt"))

    def on_input_changed(self) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(_PAUSE_SECONDS, lambda: self.post_message(self.Changed()))
