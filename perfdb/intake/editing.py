"""Applies the record of edits and renames to runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from perfdb.ingest.context import value_of, with_values
from perfdb.records import Alias, Commit, Edit, Origin, Run

WAS = "was."
"""Starts the field of a record that keeps what an edit replaced."""

Resolver = Callable[[Commit], Commit]
"""Adds what git knows to a commit."""


def by_run(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    found = defaultdict(list)
    for edit in edits:
        found[edit.run].append(edit)
    return found


def edited(run: Run, edits: Sequence[Edit], resolve: Resolver) -> Run | None:
    """The run after its edits, oldest first; None if it stands removed."""
    latest = {edit.field: edit.value for edit in edits if not edit.field.startswith(WAS)}
    if latest.pop("removed", False):
        return None
    for field, value in latest.items():
        if field == "excluded":
            run = replace(run, excluded=None if value is None else str(value))
        elif field == "status":
            run = replace(run, failure=None if value == "ok" and run.results else run.failure or str(value))
        elif field == "commit":
            commit = None if value is None else resolve(Commit(str(value)))
            run = with_values(run, {"commit": (commit, Origin.EDIT)})
        else:
            run = with_values(run, {field.removeprefix("params."): (value, Origin.EDIT)})
    return run


def renamed(run: Run, aliases: Sequence[Alias]) -> Run:
    """Renames apply in the order made, so that one can follow another. Of those for one name, the latest holds."""
    for alias in sorted({(alias.field, alias.old): alias for alias in aliases}.values(), key=lambda alias: alias.time):
        if value_of(run, alias.field) == alias.old != alias.new:
            run = with_values(run, {alias.field: (alias.new, Origin.EDIT)})
    return run
