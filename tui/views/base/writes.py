"""Writes that several views offer. Each asks for a reason first."""

from collections.abc import Callable, Sequence
from itertools import count as numbers
from typing import Any

from perfdb.records import Series
from perfdb.safety.text import count
from perfdb.tui.dialogs.prompts import Prompt
from perfdb.tui.scope import tell
from perfdb.tui.views.base.view import View, Wrote

_WRITES = numbers()


def exclude(view: View[Any], run_ids: Sequence[str], *, undo: bool = False) -> None:
    """Ask for a reason and exclude these runs; or, with `undo`, let them count again."""

    def write(reason: str) -> str:
        changed = count(view.scope.database.exclude(f"run:{','.join(run_ids)}", reason, undo=undo).changed, "run")
        return f"Restored {changed}." if undo else f"Excluded {changed}. To undo it, find it in Files and press X."

    title = f"Keep {count(len(run_ids), 'run')} out of verdicts and histories. Why?"
    _write(view, write, None if undo else Prompt(title, "Exclude", example="node throttled"))


def accept(view: View[Any], span: str, series: Series, *, undo: bool = False) -> None:
    """Ask for a reason and accept this series' regression in `span`; or, with `undo`, withdraw that."""

    def write(reason: str) -> str:
        database = view.scope.database
        done = count(
            len(database.accept(span, reason=reason, where=database.filter_for(series), undo=undo).rows), "regression"
        )
        return f"Withdrew the acceptance of {done}." if undo else f"Accepted {done}: perfdb check will pass it."

    title = f"Accept the regression of {series.benchmark} {series.metric}. Why is it meant?"
    _write(view, write, None if undo else Prompt(title, "Accept", example="the price of the accuracy fix"))


def _write(view: View[Any], write: Callable[[str], str], prompt: Prompt | None) -> None:
    """The write belongs to the screen and has its own topic, so neither leaving nor writing again cancels it."""
    screen = view.screen

    def done(message: str) -> None:
        tell(screen, message)
        screen.post_message(Wrote())

    def go(reason: str | None) -> None:
        if reason is not None:
            view.scope.ask(screen, lambda: write(reason), done, lane="write", topic=f"write {next(_WRITES)}")

    if prompt:
        view.app.push_screen(prompt, go)
    else:
        go("")
