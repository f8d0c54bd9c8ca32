"""The history that github-action-benchmark keeps: `data.js`, which is JSON after its first words and is never run."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.general.github_action.benches import runs_of
from perfdb.ingest.formats.general.privacy import subject_of
from perfdb.ingest.structured.json_fields import object_in, objects_in, text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.structured.load import check_nesting, load_json
from perfdb.records import Commit, Origin, Run
from perfdb.terms.hardware import find_device
from perfdb.terms.times import time_or_none

_ASSIGNMENT = re.compile(r"\s*window\.BENCHMARK_DATA *= *")
_DEFAULT_SUITE = "Benchmark"
_BACKENDS = {"go": "go", "pytest": "python", "cargo": "rust", "julia": "julia"}

Entry = dict[str, Any]


def _recognise(document: Document) -> bool:
    """With `external-data-json-path` the action keeps the same history as plain JSON."""
    opening = document.opening
    is_plain = opening.startswith("{") and '"lastUpdate"' in opening and document.mentions('"entries"', '"benches"')
    return is_plain or bool(_ASSIGNMENT.match(opening))


def _parse(document: Document) -> Iterator[Run]:
    start = _ASSIGNMENT.search(document.text, 0, 4096)
    history = load_json(document.text[start.end() :].rstrip().rstrip(";")) if start else document.json
    check_nesting(history)
    suites = {name: objects_in(entries) for name, entries in object_in(object_in(history).get("entries")).items()}
    commits = _commits([entry for entries in suites.values() for entry in entries])
    places = JsonPlaces(document.text)
    for suite, entries in suites.items():
        for entry in entries:
            places.next("benches")
            yield from _runs(entry, suite, commits.get(_commit_id(entry)), places)


def _commit_id(entry: Entry) -> str:
    return text_in(object_in(entry.get("commit")).get("id"))


def _commits(entries: list[Entry]) -> dict[str, Commit]:
    """A pull request's commit bears the time of the repository's last update, so its first run places it instead."""
    first: dict[str, Entry] = {}
    for entry in sorted(entries, key=lambda entry: time_or_none(entry.get("date")) or 0):
        if name := _commit_id(entry):
            first.setdefault(name, entry)
    stamped: dict[float | None, list[str]] = defaultdict(list)
    for name, entry in first.items():
        stamped[time_or_none(entry["commit"].get("timestamp"))].append(name)
    commits = {}
    for stamp, names in stamped.items():
        for name in names:
            facts = first[name]["commit"]
            is_own = stamp and len(names) == 1 and "/pull/" not in text_in(facts.get("url"))
            time = stamp if is_own else time_or_none(first[name].get("date")) or stamp
            commits[name] = Commit(name, time, subject_of(text_in(facts.get("message"))))
    return commits


def _runs(entry: Entry, suite: str, commit: Commit | None, places: JsonPlaces) -> Iterator[Run]:
    tool, date, cpu = text_in(entry.get("tool")), text_in(entry.get("date")), object_in(entry.get("cpu"))
    # A suite's name is often the only hint of where it ran.
    model, device = text_in(cpu.get("brand") or cpu.get("model")), find_device(suite)
    time = time_or_none(date)
    for index, run in enumerate(runs_of(objects_in(entry.get("benches")), tool, places)):
        yield replace(
            run,
            backend=_BACKENDS.get(tool, ""),
            params=run.params if suite == _DEFAULT_SUITE else {**run.params, "suite": suite},
            hardware=device or model or None,
            origins={"hardware": Origin.INFERRED} if device else {},
            commit=commit,
            time=time,
            env={"tool": tool} if tool else {},
            # Each run of the action writes the file again, one entry longer, and may trim its oldest.
            key=f"gab {suite} {commit and commit.name} {date} {index} {run.benchmark}" if date else None,
        )


FORMAT = Format(
    name="gab-datajs",
    summary="github-action-benchmark data.js: a history of suites by commit",
    recognise=_recognise,
    parse=_parse,
    priority=Priority.WRAPPER,
)
