"""Works out, from what is stored, the benchmark and the labels that each group of runs should have."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from perfdb.queries.series.likeness import is_range
from perfdb.records import Params
from perfdb.store.reads import setups
from perfdb.store.reads.setups import RunGroup
from perfdb.stored import Workload
from perfdb.terms.params import param_key, param_value
from perfdb.writes.setups.crashes import Siblings
from perfdb.writes.setups.describing import STATING_BUILDS, Describer
from perfdb.writes.setups.labels import Description, label_setups
from perfdb.writes.setups.words import Words

_RESERVED = ("benchmark", "backend", "hardware", "commit", "metric", "unit", "source", "format", "status")
Commits = Collection[int | None] | None
"""Ids of commits, with None among them for runs that have no commit; or None for all."""


class Placement(NamedTuple):
    """Where a group of runs belongs."""

    workload: Workload
    """Without its labels."""
    description: Description
    params: Mapping[str, str]
    """The name of the param that holds each of the description's labels, by the label's key."""

    @property
    def labels(self) -> Params:
        """The params to add."""
        return {self.params[key]: param_value(label.text) for key, label in self.description.labels.items()}


def place_groups(describer: Describer, commits: Commits) -> dict[RunGroup, Placement]:
    """Labels every workload that has labels already, or whose runs differ at one of these commits."""
    reader = describer.reader
    labelled, mixed = setups.labelled_groups(reader), setups.mixed_groups(reader, commits)
    mixed = list({*mixed, *setups.groups_in_formats(reader, STATING_BUILDS)})
    failed = setups.failed_groups(reader, commits)
    describer.load([*labelled, *mixed, *failed])
    adopted = _adopted(describer, {*failed, *labelled})

    def own(group: RunGroup) -> Workload:
        workload = describer.own_workload(group)
        return workload._replace(benchmark=adopted[group]) if group in adopted else workload

    in_doubt = {_identity(own(group)) for group in (*labelled, *adopted)}
    for identity, groups in _by_workload(mixed, own).items():
        if identity not in in_doubt and _labelled(describer, groups, own(groups[0]), {}):
            in_doubt.add(identity)
    if not in_doubt:
        return {}
    workload_ids = {id for id, workload in reader.workloads().items() if _identity(workload) in in_doubt}
    workload_ids.update(group.workload_id for group in (*labelled, *adopted))
    everyone, metrics = setups.groups_of(reader, workload_ids), setups.metrics_of(reader, workload_ids)
    describer.load(everyone)
    placed: dict[RunGroup, Placement] = {}
    doubted = [groups for identity, groups in _by_workload(everyone, own).items() if identity in in_doubt]
    for groups in doubted:
        workload = own(groups[0])
        found = _labelled(describer, groups, workload, metrics)
        unlabelled = Placement(workload, Description(None, {}), {})
        placed |= {group: found.get(group, unlabelled) for group in groups}
    # Two builds that one model happened to run at different commits are no upgrade, if other models ran both at one.
    words = [_label_words(placed[group] for group in groups) for groups in doubted]
    for groups, (in_ranges, _) in zip(doubted, words, strict=True):
        if in_ranges and (met := [some for _, plain in words if len(some := plain & in_ranges) > 1]):
            placed |= _labelled(describer, groups, own(groups[0]), metrics, met)
    return placed


def _label_words(placements: Iterable[Placement]) -> tuple[set[str], set[str]]:
    """The words of the labels that span an upgrade, and those of the other labels."""
    labels = [label for one in placements for label in one.description.labels.values()]
    in_ranges = {word for label in labels if is_range(label.text) for word in label.words}
    return in_ranges, {word for label in labels if not is_range(label.text) for word in label.words}


def _identity(workload: Workload) -> Hashable:
    return workload.benchmark, workload.backend, frozenset(workload.params.items()), workload.hardware


def _by_workload(
    groups: Iterable[RunGroup], workload_of: Callable[[RunGroup], Workload]
) -> dict[Hashable, list[RunGroup]]:
    found = defaultdict(list)
    for group in groups:
        found[_identity(workload_of(group))].append(group)
    return found


def _labelled(
    describer: Describer,
    groups: Sequence[RunGroup],
    workload: Workload,
    metrics: Mapping[RunGroup, Collection[tuple[str, str]]],
    side_by_side: Sequence[Collection[str]] = (),
) -> dict[RunGroup, Placement]:
    """Those of one workload's groups that need a label."""
    described = {group: describer.describe(group, workload, metrics.get(group, ())) for group in groups}
    label_setups(list(described.values()), workload.backend, side_by_side)
    params: dict[str, str] = {}
    for key in sorted({key for one in described.values() for key in one.labels}):
        name = param_key(describer.choices.param_name(workload.benchmark, key))
        params[key] = f"other_{name}" if name in (*workload.params, *params.values(), *_RESERVED) else name
    return {group: Placement(workload, one, params) for group, one in described.items() if one.labels}


def _adopted(describer: Describer, groups: Iterable[RunGroup]) -> dict[RunGroup, str]:
    """The benchmark that each crashed, nameless group takes from the runs of its backend that state one."""
    nameless = defaultdict(list)
    for group in groups:
        if not group.is_ok and not describer.is_named_by_its_log(group):
            nameless[describer.workloads[group.workload_id].backend].append(group)
    found = {}
    for backend, crashes in nameless.items():
        ids = [id for id, workload in describer.reader.workloads().items() if workload.backend == backend]
        describer.load(others := setups.groups_of(describer.reader, ids))
        paths: dict[str, set[Words]] = defaultdict(set)
        for other in filter(describer.is_named_by_its_log, others):
            if (words := describer.words_of_path(other)) is not None:
                paths[describer.workloads[other.workload_id].benchmark].add(words)
        siblings = Siblings(paths)
        for crash in crashes:
            if (words := describer.words_of_path(crash)) is not None and (name := siblings.benchmark_of(words)):
                found[crash] = name
    return found
