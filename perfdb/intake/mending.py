"""Edits, exclusions and removals. Each is a timed record on a run's id, and the run is then rewritten from it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from perfdb.errors import UsageError
from perfdb.filters import Term
from perfdb.hardware import device_name, is_class
from perfdb.ingest.context import value_of
from perfdb.intake.editing import WAS, by_run, edited
from perfdb.params import normal_params
from perfdb.project import Project
from perfdb.queries.export import chosen_runs
from perfdb.queries.selection import Selection
from perfdb.records import Alias, Commit, Edit, Param, Run
from perfdb.store.writer import Writer
from perfdb.stored import StoredRun, run_number
from perfdb.text import plain

Changes = Mapping[str, Param | None]
"""New values, by the field of an Edit."""

_FIXED = ("metric", "unit", "value", "better", "run", "source", "time", "date")
_PAGE = 500
_EXAMPLES = 5


@dataclass(slots=True)
class MendSummary:
    matched: int = 0
    """Runs that the filter picked."""
    changed: int = 0
    """Those of them that were not so already."""
    examples: list[Run] = field(default_factory=list)
    """The first few, as they were."""
    aliases: list[Alias] = field(default_factory=list)
    """Renames that later ingests will follow; one whose `new` is its `old` ends an earlier one."""
    notes: list[str] = field(default_factory=list)
    dry_run: bool = False


def edit(project: Project, where: str, values: Mapping[str, Param | None], *, once: bool, dry_run: bool) -> MendSummary:
    changes = dict(_change(project, key, value) for key, value in values.items())
    if not changes:
        raise UsageError("Say what to change, as in --set commit=v1.2, or give --undo.")

    def renames(run: Run, terms: Sequence[Term], now: float) -> Iterator[Alias]:
        for key in ("benchmark", "hardware"):
            old, new = value_of(run, key), changes.get(key)
            by_name = len(terms) == 1 and not terms[0].negated and (terms[0].key == key or terms[0].values == (old,))
            if by_name and not once and old and new and old != new and not is_class(str(old)):
                yield Alias(key, str(old), str(new), now)

    return _mend(project, where, lambda run, _: changes, dry_run, renames)


def undo_edit(project: Project, where: str, *, dry_run: bool) -> MendSummary:
    """Takes back the latest `edit` of each run, and any rename that it made for later ingests."""
    undone: set[float] = set()

    def changes(_: Run, edits: Sequence[Edit]) -> Changes:
        earlier = [edit for edit in edits if edit.field.startswith(WAS) and edit.field != f"{WAS}excluded"]
        undone.update(edit.time for edit in earlier[-1:])
        return {edit.field.removeprefix(WAS): edit.value for edit in earlier if edit.time == earlier[-1].time}

    with project.store.reading() as reader:
        aliases = reader.aliases()

    def cancellations(_: Run, __: Sequence[Term], now: float) -> Iterator[Alias]:
        return (Alias(alias.field, alias.old, alias.old, now) for alias in aliases if alias.time in undone)

    return _mend(project, where, changes, dry_run, cancellations)


def exclude(project: Project, where: str, reason: str | None, *, dry_run: bool) -> MendSummary:
    """With no reason, lets the runs count again."""
    return _mend(project, where, lambda run, _: {"excluded": reason and plain(reason)}, dry_run)


def remove(project: Project, where: str, *, dry_run: bool) -> MendSummary:
    return _mend(project, where, lambda run, _: {"removed": True}, dry_run)


def require_filter(where: str) -> None:
    if not where.strip(" \t\n\"',"):
        raise UsageError("Say which runs with --where. An empty filter never means all of them; for that, give '*'.")


def _mend(
    project: Project,
    where: str,
    changes_for: Callable[[Run, Sequence[Edit]], Changes],
    dry_run: bool,
    aliases_for: Callable[[Run, Sequence[Term], float], Iterator[Alias]] = lambda *_: iter(()),
) -> MendSummary:
    require_filter(where)
    summary, now = MendSummary(dry_run=dry_run), time.time()
    project.store.require()
    with project.store.reading() if dry_run else project.store.writing() as reader:
        selection = Selection(project, reader, where)
        numbers = [run_number(stored.run.id) for page in chosen_runs(reader, selection) for stored in page]
        summary.matched, aliases = len(numbers), set()
        for start in range(0, len(numbers), _PAGE):
            page, history = (
                reader.runs(numbers[start : start + _PAGE]),
                by_run(reader.edits(numbers[start : start + _PAGE])),
            )
            edits = {
                old.run.id: _edits(old.run, changes_for(old.run, history[old.run.id]), history[old.run.id], now)
                for old in page
            }
            page = [old for old in page if edits[old.run.id]]
            summary.changed += len(page)
            summary.examples += [old.run for old in page[: _EXAMPLES - len(summary.examples)]]
            aliases |= {alias for old in page for alias in aliases_for(old.run, selection.terms, now)}
            if not dry_run and isinstance(reader, Writer):
                apply_edits(project, reader, page, edits)
        summary.aliases = sorted(aliases, key=lambda alias: alias.old)
        if not dry_run and isinstance(reader, Writer):
            reader.add_aliases(aliases)
        if not numbers:
            summary.notes.append(selection.why_empty())
    return summary


def apply_edits(
    project: Project, writer: Writer, runs: Sequence[StoredRun], edits: Mapping[str, Sequence[Edit]]
) -> None:
    """Record the edits and rewrite their runs. A source whose last run goes loses its copy too."""
    writer.add_edits([edit for old in runs for edit in edits[old.run.id]])
    mended = [(old, edited(old.run, edits[old.run.id], project.resolved)) for old in runs]
    writer.rewrite_runs([old._replace(run=run) for old, run in mended if run])
    writer.remove_runs([run_number(old.run.id) for old, run in mended if run is None])
    for source_id in {old.source_id for old, run in mended if run is None}:
        writer.forget_bytes_if_unused(source_id)


def _edits(run: Run, changes: Changes, earlier: Sequence[Edit], now: float) -> list[Edit]:
    """Each with a record of what it replaced, for an undo."""
    now = max([now, *(edit.time + 1e-3 for edit in earlier[-1:])])  # Another machine's clock may be ahead.
    found = []
    for name, value in changes.items():
        was = _present(run, name)
        stays_failed = name == "status" and was != "ok" and (value != "ok" or not run.results)
        if value != was and not stays_failed:
            found += [Edit(run.id, now, name, value), Edit(run.id, now, WAS + name, was)]
    return found


def _present(run: Run, name: str) -> Param | None:
    if name in ("status", "excluded", "removed"):
        return {"status": run.failure or "ok", "excluded": run.excluded}.get(name)
    value = value_of(run, name.removeprefix("params."))
    return value.tag or value.name if isinstance(value, Commit) else value


def _change(project: Project, key: str, value: Param | None) -> tuple[str, Param | None]:
    """An empty value takes the key away."""
    text = plain("" if value is None else str(value)).strip()
    key = {"hw": "hardware", "device": "hardware", "name": "benchmark"}.get(key, key)
    if key in _FIXED:
        advice = " To rename a metric or set its direction, use perfdb.yaml and then `perfdb reingest`."
        raise UsageError(
            f"{key} cannot be edited; benchmark, backend, hardware, commit, status and params can.{advice}"
        )
    if key == "status":
        if text not in ("ok", "failed"):
            raise UsageError(f"status can be ok or failed, not {text or 'empty'}.")
        return key, "ok" if text == "ok" else "marked as failed"
    if key == "benchmark" and not text:
        raise UsageError("A benchmark needs a name.")
    if key == "commit" and text:
        commit = project.typed_commit(text)
        return key, commit.tag or commit.name
    if key in ("benchmark", "backend", "hardware", "commit"):
        return key, (device_name(text) if key == "hardware" else text) or None
    ((name, spelled),) = normal_params({key.removeprefix("params."): text or "-"}).items()
    return f"params.{name}", spelled if text else None
