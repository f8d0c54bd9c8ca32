"""What to measure. It shows the exact command, and starts nothing until that is confirmed."""

import inspect
import shlex
from collections.abc import Mapping
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Label

from perfdb.api.internal import Workbench
from perfdb.api.run import RUNS
from perfdb.errors import UsageError, suggestion
from perfdb.records import Series
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.masking import shown_words
from perfdb.runners.launch.sweeps import check_runs
from perfdb.terms.params import param_key, param_text
from perfdb.tui.dialogs.base import Dialog, field
from perfdb.tui.job import BackgroundLaunch, measuring
from perfdb.tui.palette import BREAK, Part
from perfdb.tui.scope import Scope
from perfdb.tui.widgets.line import Paragraph

_RUNNERS = {"torch": "torch", "onnxruntime": "onnx"}
_AXES = [
    name for name, one in inspect.signature(Workbench.model_launches).parameters.items() if one.annotation == "Axis"
]
_MOST_SHOWN = 3
_EXAMPLES = {
    "runner": "command, torch or onnx",
    "what": "python train.py --steps 200, or a model such as bert-tiny",
    "benchmark": "its name; a model names itself",
    "params": "batch_size=8 precision=fp16",
    "runs": "how many processes",
    "commits": "A..B to take turns at two; empty for the working tree",
}


class LaunchForm(Dialog[BackgroundLaunch]):
    """The form that `r` opens. It gives back a launch that has not started yet."""

    DEFAULT_CSS = """
    LaunchForm Horizontal { height: 1; }
    LaunchForm Label { width: 11; padding-left: 1; color: $foreground 70%; }
    LaunchForm #title { margin-bottom: 1; }
    LaunchForm .command { margin: 1 0; min-height: 2; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("down", "app.focus_next"), Binding("up", "app.focus_previous")]

    def __init__(self, scope: Scope, work: Series | None, known: Launch | None, why_not: str) -> None:
        """`known` is the user's own earlier launch, or one from the project's harness file; never one from a log."""
        super().__init__(
            f"Measure {known.name}" if known else f"Measure. {why_not}".strip(". "),
            enter="Start",
            tab="Next",
            esc="Cancel",
        )
        self._scope, self._known, self._backend = scope, known, work.backend if work else ""
        values = {**({} if known else _suggested(work)), "runs": str(RUNS), "commits": ""}
        self._fields = {name: field(value, _EXAMPLES[name]) for name, value in values.items()}
        self._command = Paragraph(classes="command")

    def body(self) -> ComposeResult:
        yield from (Horizontal(Label(name), one) for name, one in self._fields.items())
        yield self._command

    def on_mount(self) -> None:
        self.call_after_refresh(self._fields.get("what", self._fields["runs"]).focus)
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self._scope.ask(self, self._job, self._offer, self._refuse, lane="detail")

    def on_input_submitted(self) -> None:
        self._scope.ask(self, self._job, self.action_answer, self._refuse, lane="detail", topic="start")

    def _offer(self, job: BackgroundLaunch) -> None:
        shown = job.words[:_MOST_SHOWN]
        parts: list[Part] = [part for words in shown for part in (("$ ", "key"), self._scope.command(words), BREAK)]
        rest = f"and {len(job.words) - len(shown)} more" * (len(shown) < len(job.words))
        if known := self._known:
            rest = f"{shown_words(known.argv) + ', ' if known.words[1] == 'spec' else ''}in {known.folder}"
        self._command.show(*parts, (rest, "dim"))

    def _refuse(self, error: Exception) -> None:
        self._command.show((str(error), "doubt"))

    def _job(self) -> BackgroundLaunch:
        typed = {name: one.value.strip() for name, one in self._fields.items()}
        if not typed["runs"].isdecimal() or len(typed["runs"]) > 9:
            raise UsageError("Give the number of runs, such as 5.")
        check_runs(runs := int(typed["runs"]))
        launches = [self._known] if self._known else self._launches(typed)
        return measuring(self._scope.database, launches, runs, typed["commits"])

    def _launches(self, typed: Mapping[str, str]) -> list[Launch]:
        database, runner, params = self._scope.database, typed["runner"], _params(typed["params"])
        if runner not in ("command", *_RUNNERS.values()):
            raise UsageError(f"The runner is one of: {_EXAMPLES['runner']}.")
        if not typed["what"]:
            raise UsageError("Type what to run. perfdb never takes a command from a log.")
        if runner == "command":
            argv, name = _words(typed["what"]), typed["benchmark"]
            return [database.command_launch(argv, benchmark=name, backend=self._backend or None, params=params)]
        for key in params.keys() - _AXES:
            raise UsageError(f"A model has no param {key}.{suggestion(key, _AXES)} Known: {', '.join(_AXES)}.")
        return database.model_launches(runner, typed["what"], check_files=not typed["commits"], **params)


def _suggested(work: Series | None) -> dict[str, str]:
    runner = _RUNNERS.get(work.backend if work else "", "command")
    name, params = (work.benchmark, work.params) if work else ("", {})
    pairs = [f"{key}={param_text(value)}" for key, value in params.items() if runner == "command" or key in _AXES]
    return {
        "runner": runner,
        "what": "" if runner == "command" else name,
        "benchmark": name,
        "params": shlex.join(pairs),
    }


def _words(text: str) -> list[str]:
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"{error} in: {text}") from None


def _params(text: str) -> dict[str, Any]:
    pairs = [word.partition("=") for word in _words(text)]
    if not all(key and value for key, _, value in pairs):
        raise UsageError(f"Write params as KEY=VALUE, as in {_EXAMPLES['params']}.")
    return {param_key(key): value for key, _, value in pairs}
