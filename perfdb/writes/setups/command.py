"""`setups`: lists what was told apart, and records the user's choice to name its param or to take it as repeats."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from perfdb.errors import UsageError
from perfdb.project import Project
from perfdb.queries.answer import Answer, Record
from perfdb.queries.browse.export import chosen_runs
from perfdb.queries.series.selection import Selection
from perfdb.records import Alias
from perfdb.store.reads.reader import Reader
from perfdb.store.reads.setups import runs_in
from perfdb.stored import run_number
from perfdb.terms.filters import parse_filter
from perfdb.terms.params import given_params
from perfdb.writes.setups.apply import tell_setups_apart
from perfdb.writes.setups.choices import Choices, as_repeats, naming
from perfdb.writes.setups.describing import Describer
from perfdb.writes.setups.placing import Placement, place_groups


@dataclass(slots=True)
class SetupRow:
    """One value of one param that tells setups apart."""

    param: str
    value: str
    from_paths: bool
    example: str
    """The path of one of its files."""
    runs: int = 0
    benchmarks: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Setups(Answer):
    """The answer of `setups`."""

    rows: Sequence[SetupRow]

    def records(self) -> list[Record]:
        return [
            {"param": row.param, "value": row.value, "from": "path" if row.from_paths else "env", "runs": row.runs}
            | {"benchmarks": sorted(row.benchmarks), "source": row.example}
            for row in self.rows
        ]


class _LabelledRun(NamedTuple):
    place: Placement
    key: str
    path: str


def list_setups(project: Project, where: str) -> Setups:
    """The labels of the runs that a filter picks."""
    rows: dict[tuple[str, str], SetupRow] = {}
    with project.store.reading() as reader:
        for place, key, path in _labelled_runs(project, reader, where):
            param, value = place.params[key], place.description.labels[key].text
            row = rows.setdefault((param, value), SetupRow(param, value, not key, path))
            row.runs += 1
            row.benchmarks.add(place.workload.benchmark)
    return Setups([rows[key] for key in sorted(rows)])


def choose(project: Project, where: str, *, name: str | None, repeats: bool, undo: bool) -> Setups:
    """Records one choice for the benchmarks that a filter picks, applies it, and lists the setups that remain."""
    if (name is not None) + repeats + undo != 1:
        raise UsageError("Give only one of --name, --repeats and --undo.")
    project.store.require()
    with project.store.writing() as writer:
        now = max([time.time(), *(record.time + 1e-3 for record in writer.alias_records())])
        if undo:
            benchmarks = (
                one.run.benchmark for page in chosen_runs(writer, Selection(project, writer, where)) for one in page
            )
            records = Choices(writer.alias_records()).undoing(benchmarks, now)
        else:
            runs = list(_labelled_runs(project, writer, where))
            records = _repeats(runs, now) if name is None else _names(runs, name, now)
        if not records:
            nothing = "No choice was made for these runs" if undo else "None of these runs was told apart from others"
            raise UsageError(f"{nothing}. `perfdb setups` lists the setups.")
        writer.add_aliases(records)
    tell_setups_apart(project, everywhere=True)
    return list_setups(project, "")


def _repeats(runs: Sequence[_LabelledRun], now: float) -> list[Alias]:
    labels = {(place.workload.benchmark, key, place.description.labels[key].words) for place, key, _ in runs}
    return [record for label in labels for record in as_repeats(*label, now)]


def _names(runs: Sequence[_LabelledRun], name: str, now: float) -> list[Alias]:
    (name,) = given_params({name: "-"})
    if not re.fullmatch(r"[^\W\d][\w.-]*", name):
        raise UsageError(f"{name} cannot name a param. Give one word, as in --name build.")
    if len(params := sorted({place.params[key] for place, key, _ in runs})) > 1:
        raise UsageError(
            f"Say which of {', '.join(params)} to name, as in: perfdb setups '{params[0]}:*' --name {name}"
        )
    if any(name in place.workload.params for place, _, _ in runs):
        raise UsageError(f"These runs already have a param called {name}. Choose another name.")
    return list({naming(place.workload.benchmark, key, name, now) for place, key, _ in runs})


def _labelled_runs(project: Project, reader: Reader, where: str) -> Iterator[_LabelledRun]:
    """Each label of each run that a filter picks. A filter that names a label's param picks that label alone."""
    describer = Describer(project, reader)
    placed = {group: place for group, place in place_groups(describer, ()).items() if place.description.labels}
    named = {term.key for term in parse_filter(where)} & {
        name for one in placed.values() for name in one.params.values()
    }
    pages = chosen_runs(reader, Selection(project, reader, where)) if where else ()
    chosen = {run_number(stored.run.id) for page in pages for stored in page}
    for number, group in runs_in(reader, placed.keys()):
        if number in chosen or not where:
            place, path = placed[group], describer.path(group) or describer.sources[group.source_id].source.path
            keys = (key for key in place.description.labels if not named or place.params[key] in named)
            yield from (_LabelledRun(place, key, path) for key in keys)
