"""Writes that several views offer. Each asks for a reason first."""

from collections.abc import Sequence
from typing import Any

from perfdb.records import Series
from perfdb.text import count
from perfdb.tui.dialogs.prompts import Prompt
from perfdb.tui.scope import tell
from perfdb.tui.views.base import View, Wrote


def exclude(view: View[Any], run_ids: Sequence[str], *, undo: bool = False) -> None:
    database, runs = view.scope.database, count(len(run_ids), "run")

    def write(reason: str | None) -> str:
        changed = count(database.exclude(f"run:{','.join(run_ids)}", reason, undo=undo).changed, "run")
        return f"Restored {changed}." if undo else f"Excluded {changed}. To undo it, find it in Runs and press X."

    def go(reason: str | None) -> None:
        if reason or undo:
            view.scope.ask(view, lambda: write(reason), lambda told: _done(view, told), lane="act")

    if undo:
        go(None)
    else:
        title = f"Keep {runs} out of verdicts and histories. Why?"
        view.app.push_screen(Prompt(title, "Exclude", example="node throttled"), go)


def accept(view: View[Any], span: str, series: Series, *, undo: bool = False) -> None:
    database = view.scope.database

    def write(reason: str) -> str:
        rows = database.accept(span, reason=reason, where=database.filter_for(series), undo=undo).rows
        done = count(len(rows), "regression")
        return f"Withdrew the acceptance of {done}." if undo else f"Accepted {done}: perfdb check will pass it."

    def go(reason: str | None) -> None:
        if reason or undo:
            view.scope.ask(view, lambda: write(reason or ""), lambda told: _done(view, told), lane="act")

    if undo:
        go(None)
    else:
        title = f"Accept the regression of {series.benchmark} {series.metric}. Why is it meant?"
        view.app.push_screen(Prompt(title, "Accept", example="the price of the accuracy fix"), go)


def _done(view: View[Any], message: str) -> None:
    tell(view, message)
    view.post_message(Wrote())
