"""Applies the record of edits and renames to runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from perfdb.ingest.context import origin_of, value_of, with_values
from perfdb.records import WAS, Alias, Commit, Edit, Origin, Param, Run

WAS_FROM = "was.from."
"""Likewise where the replaced value had been learnt."""
UNDONE = "was.undone"
"""The field of a record that takes back the edits made at the time that is its value."""
EXPORTED = "exported"
"""The value of the removal of a run that came from an export: it also keeps that run out of its own log."""

Resolver = Callable[[Commit], Commit]
"""Adds what git knows to a commit."""


def by_run(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    found = defaultdict(list)
    for edit in edits:
        found[edit.run].append(edit)
    return found


def edited(run: Run, edits: Sequence[Edit], resolve: Resolver) -> Run | None:
    """The run after its edits, oldest first; None if it stands removed."""
    latest = {edit.field: edit.value for edit in standing(edits) if not edit.field.startswith(WAS)}
    if latest.pop("removed", False):
        return None
    for field in {edit.field for edit in edits if not edit.field.startswith(WAS)} - latest.keys():
        run = _restored(run, field, edits, resolve)
    for field, value in latest.items():
        run = _with_field(run, field, value, Origin.EDIT, resolve)
    return run


def standing(edits: Sequence[Edit]) -> list[Edit]:
    """Those that have not been undone."""
    undone = {edit.value for edit in edits if edit.field == UNDONE}
    return [edit for edit in edits if edit.time not in undone and edit.field != UNDONE]


def _restored(run: Run, field: str, edits: Sequence[Edit], resolve: Resolver) -> Run:
    """As it was before the field's first edit, so that a blank is one that a flag may fill again."""
    if field not in ("status", "dirty") and origin_of(run, field.removeprefix("params.")) != Origin.EDIT:
        return run
    first = next(edit.time for edit in edits if edit.field == field)
    then = {edit.field: edit.value for edit in edits if edit.time == first}
    return _with_field(run, field, then.get(WAS + field), Origin(str(then.get(WAS_FROM + field, Origin.FILE))), resolve)


def _with_field(run: Run, field: str, value: Param | None, origin: Origin, resolve: Resolver) -> Run:
    if field in ("excluded", "dirty"):
        return run.but(**{field: None if value is None else str(value)})
    if field == "status":
        return replace(run, failure=None if value == "ok" and run.results else run.failure or str(value))
    if field == "commit":
        return with_values(run, {field: (None if value is None else resolve(Commit(str(value))), origin)})
    return with_values(run, {field.removeprefix("params."): (value, origin)})


def renamed(run: Run, aliases: Sequence[Alias]) -> Run:
    """Renames apply in the order made, so that one can follow another. Of those for one name, the latest holds."""
    for alias in sorted({(alias.field, alias.old): alias for alias in aliases}.values(), key=lambda alias: alias.time):
        if value_of(run, alias.field) == alias.old != alias.new:
            run = with_values(run, {alias.field: (alias.new, Origin.EDIT)})
    return run
