"""Finds the steps of a trace: those that the profiler marked, less warm-up and stubs, or else its repeats."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from perfdb.ingest.profiles.nesting import NestedThread, Times
from perfdb.profiles import Stepping

MOST_COLUMNS = 128
"""More steps than this are kept in groups."""
_LEAST_REPEATS = 3


class Steps(NamedTuple):
    """In order, and without overlap."""

    starts: Times
    ends: Times
    stepping: Stepping

    def holding(self, times: Times) -> np.ndarray:
        """The step in which each time lies, or -1."""
        step = np.searchsorted(self.starts, times, side="right") - 1
        return np.where(times < self.ends[step], step, -1)

    def only(self, kept: slice) -> "Steps":
        """Some of the steps."""
        return Steps(self.starts[kept], self.ends[kept], self.stepping)


def marked_steps(marks: list[tuple[float, float]], span_starts: Times) -> Steps:
    """Stopping the profiler leaves a last step with next to nothing in it, which is dropped."""
    starts, ends = np.array(sorted(marks), float).T
    steps = _apart(starts, ends, "marked")
    if len(starts) > 1:
        before, last = np.searchsorted(span_starts, steps.ends[-2:]) - np.searchsorted(span_starts, steps.starts[-2:])
        lengths = steps.ends - steps.starts
        if (last < before / 2 and lengths[-1] < lengths[:-1].min() / 2) or last == 0 < before:
            return steps.only(slice(-1))
    return steps


def unmarked_steps(main: NestedThread | None, start: float, end: float) -> Steps:
    """A trace whose outermost spans repeat exactly has a step for each repeat. Any other is one step."""
    sites = main.sites[main.outermost] if main else np.empty(0)
    most = math.gcd(*Counter(sites.tolist()).values())
    for repeats in range(min(most, MOST_COLUMNS), _LEAST_REPEATS - 1, -1):
        if main and most % repeats == 0 and (sites.reshape(repeats, -1) == sites[: len(sites) // repeats]).all():
            starts = main.starts[main.outermost[:: len(sites) // repeats]]
            return Steps(starts, np.append(starts[1:], end), "repeats")
    return Steps(np.array([start]), np.array([end]), "whole")


def on_device(steps: Steps, launched: Times, kernel_starts: Times, kernel_ends: Times) -> Steps:
    """The host runs ahead of the device, so a step lasts until the last kernel that it launched has ended."""
    step, starts, ends = steps.holding(launched), steps.starts.copy(), steps.ends.copy()
    np.maximum.at(ends, step[step >= 0], kernel_ends[step >= 0])
    if (step == 0).any():
        earlier = (step < 0) & (kernel_starts < kernel_starts[step == 0].min())
        starts[0] = min(kernel_ends[earlier].max(initial=starts[0]), kernel_starts[step == 0].min())
    return _apart(starts, ends, steps.stepping)


def _apart(starts: Times, ends: Times, stepping: Stepping) -> Steps:
    ends = np.maximum.accumulate(ends)
    return Steps(np.maximum(starts, np.append(-np.inf, ends[:-1])), ends, stepping)
