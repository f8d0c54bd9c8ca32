"""Which plans a workload's runs are runs of, and what state those runs leave a plan in."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from perfdb.records import Param, Plan, Series
from perfdb.stored import RunHeader, Workload
from perfdb.terms.hardware import device_class, is_class
from perfdb.terms.metrics import measure_of
from perfdb.terms.params import param_value

State = Literal["measured", "stale", "failed", "never"]
STATES: tuple[State, ...] = ("measured", "stale", "failed", "never")

_CALLED = "called_"
_SET_ONLY_WHEN_THEY_APPLY = ("asym", "cores", "parallel", "check")
"""Params whose absence has a meaning, so that a run which has one is of no plan that lacks it."""


@dataclass
class Matches:
    workloads: dict[int, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By a plan's place in the list, the ids of the workloads that measure it."""
    ambiguous: dict[int, list[int]] = field(default_factory=dict)
    """Workloads that say too little to tell which of these plans they measure. They count for none."""
    miscalled: dict[int, int] = field(default_factory=dict)
    """Workloads that are stored under the precision which this plan's files are named for, and not its real one."""


def match(plans: Sequence[Plan], workloads: Mapping[int, Workload], kinds: Mapping[int, Collection[str]]) -> Matches:
    """`kinds` says what each workload has results of; one that never gave a result has no entry."""
    families: dict[str, list[int]] = defaultdict(list)
    by_name: dict[str, list[int]] = defaultdict(list)
    for place, plan in enumerate(plans):
        families[plan.benchmark].append(place)
        by_name[plan.name].append(place)
    indexes = {name: _Family(plans, places) for name, places in families.items()}
    matches = Matches()
    for id, workload in workloads.items():
        if family := indexes.get(workload.benchmark):
            sure, possible = family.fitting(workload, kinds.get(id, ()))
        else:
            named = [place for place in by_name.get(workload.benchmark, ()) if _on_its_device(plans[place], workload)]
            sure, possible = [], named
        if not sure and len({_work(plans[place]) for place in possible}) > 1:
            matches.ambiguous[id] = possible
            continue
        for place in sure or possible:
            matches.workloads[place].append(id)
            if workload.params.get("precision") == _called(plans[place]).get("precision", ""):
                matches.miscalled[id] = place
    return matches


def kind_of(series: Series) -> str | None:
    """None for a figure that runs of either kind report."""
    if series.unit == "s" or series.unit.endswith("/s"):
        return "timing"
    return None if series.unit == "B" or measure_of(series.metric).endswith(("utilization", "usage")) else "accuracy"


def state_of(
    runs: Iterable[RunHeader],
    is_current: Callable[[RunHeader], bool],
    recency: Callable[[RunHeader], tuple[float, ...]],
) -> tuple[State, list[RunHeader]]:
    """A plan's state and the runs that show it, the most recent first. An excluded run shows nothing."""
    ordered = sorted((run for run in runs if run.excluded is None), key=recency)[::-1]
    evidence: dict[State, list[RunHeader]] = {
        "measured": [run for run in ordered if run.failure is None and is_current(run)],
        "failed": [run for run in ordered if run.failure is not None and is_current(run)],
        "stale": [run for run in ordered if run.failure is None],
    }
    return next(((state, shown) for state, shown in evidence.items() if shown), ("never", []))


class _Family:
    """The plans of one benchmark. Its axes are the params that any of them has; a run's other params do not matter."""

    def __init__(self, plans: Sequence[Plan], places: Sequence[int]) -> None:
        self._plans, self._places = plans, places
        self._axes = sorted({*_SET_ONLY_WHEN_THEY_APPLY, *(key for place in places for key in plans[place].params)})
        self._has_both_kinds = len({plans[place].kind for place in places}) > 1
        self._by_values: dict[tuple[Param | None, ...], list[int]] = defaultdict(list)
        for place in places:
            self._by_values[tuple(map(plans[place].params.get, self._axes))].append(place)

    def fitting(self, workload: Workload, kinds: Collection[str]) -> tuple[list[int], list[int]]:
        """The plans that it agrees with on everything; failing those, the ones that it does not contradict."""
        equal = self._by_values.get(tuple(map(workload.params.get, self._axes)), [])
        if sure := [place for place in equal if self._is_surely(self._plans[place], workload, kinds)]:
            return sure, []
        for called in (False, True):
            possible = [place for place in self._places if _could_be(self._plans[place], workload, kinds, called)]
            if possible:
                return [], possible
        return [], []

    def _is_surely(self, plan: Plan, workload: Workload, kinds: Collection[str]) -> bool:
        right_kind = not self._has_both_kinds or plan.kind in (kinds or ("timing",))
        return right_kind and plan.hardware in (None, workload.hardware) and _on_its_device(plan, workload)


def _could_be(plan: Plan, workload: Workload, kinds: Collection[str], as_called: bool) -> bool:
    params = {**plan.params, **_called(plan)} if as_called else plan.params
    return (
        all(workload.params.get(key, value) == value for key, value in params.items())
        and all(workload.params.get(key) == params.get(key) for key in _SET_ONLY_WHEN_THEY_APPLY)
        # Only a harness that compiles for a device keeps its timing and its scoring apart.
        and (not plan.hardware or not kinds or plan.kind in kinds)
        and _on_its_device(plan, workload)
    )


def _called(plan: Plan) -> dict[str, Param]:
    """The params that its outputs seem to have, where those are not its real ones."""
    named = {key.removeprefix(_CALLED): text for key, text in plan.details.items() if key.startswith(_CALLED)}
    return {key: param_value(text) for key, text in named.items()}


def _on_its_device(plan: Plan, workload: Workload) -> bool:
    if plan.backend and workload.backend and plan.backend != workload.backend:
        return False
    if plan.hardware is None or workload.hardware in (None, plan.hardware):
        return True
    return is_class(workload.hardware) and device_class(plan.hardware) == workload.hardware


def _work(plan: Plan) -> object:
    return plan.benchmark, plan.hardware, plan.kind, tuple(plan.params.items())
