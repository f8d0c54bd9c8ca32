"""Today's name for a series that an acceptance or a golden value knows by an older one."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import groupby

from perfdb.project import Project
from perfdb.queries.series.points import work_of
from perfdb.records import Param, Series
from perfdb.settings.vocabulary import Vocabulary, vocabulary
from perfdb.store.reads.reader import Reader
from perfdb.store.reads.renames import Trail, trails
from perfdb.terms.params import normal_params


def present_names(project: Project, reader: Reader, named: Collection[Series]) -> dict[Series, Series]:
    """For those that are no longer stored, or that perfdb.yaml renames. One that was split has no one heir."""
    # A workload that only ever failed is accepted as a series with no metric.
    bare = (Series(*one, "", "") for one in project.remembered(reader, "workloads", reader.workloads).values())
    stored, words = {*project.series(reader).values(), *bare}, vocabulary(project.settings)
    found = {old: new for old in named if (new := _respelled(old, words)) != old and new in stored}
    lost = [series for series in named if series not in stored and series not in found]
    heirs = _heirs(reader) if lost else {}
    for old in lost:
        if len(workloads := heirs.get(work_of(old), ())) == 1:
            heir = replace(next(iter(workloads)), metric=old.metric, unit=old.unit)
            found[old] = heir if heir in stored else _respelled(heir, words)
    return found


def _respelled(series: Series, words: Vocabulary) -> Series:
    return replace(
        series,
        benchmark=words.benchmarks.get(series.benchmark, series.benchmark),
        hardware=words.devices.get((series.hardware or "").lower(), series.hardware),
        metric=words.metrics.get(series.metric, series.metric),
    )


def _heirs(reader: Reader) -> dict[Series, set[Series]]:
    """Workloads, as series with no metric: for each that edits emptied or thinned, where its runs are now."""
    edited = trails(reader)
    workloads, heirs = reader.workloads(id for id, _ in edited), defaultdict(set)
    for id, trail in edited:
        present = Series(*workloads[id], "", "")
        for former in _formers(present, trail):
            if former != present:
                heirs[former].add(present)
    return heirs


def _formers(series: Series, trail: Trail) -> Iterator[Series]:
    for _, changes in groupby(trail, key=lambda change: change[0]):
        for _, field, value in changes:
            series = _with(series, field, value)
        yield series


def _with(series: Series, field: str, value: Param | None) -> Series:
    if field.startswith("params."):
        return replace(series, params=normal_params({**series.params, field.removeprefix("params."): value}))
    text = "" if value is None else str(value)
    return replace(
        series,
        benchmark=text if field == "benchmark" else series.benchmark,
        backend=text if field == "backend" else series.backend,
        hardware=text or None if field == "hardware" else series.hardware,
    )
