"""The time of each part in a usual step, with its standard error."""

import math
from typing import NamedTuple

import numpy as np

from perfdb.stats.causes.alignment import StepMatrix
from perfdb.stats.distributions import Floats, log_gamma

_MAD_TO_ERROR = 1.4826 * math.sqrt(math.pi / 2)
"""From the median deviation of normal samples to the standard error of their median, times the root of their count."""
_SLOW_STEP = 1.25
_LEAST_STALLS, _STALL_TAIL = 3, 1e-4


class Typical(NamedTuple):
    """One side. The arrays have a row for each site."""

    step: float
    seconds: Floats
    errors: Floats
    calls: Floats
    call_errors: Floats
    steps: Floats
    """The seconds in each step that counts, without stalls."""


def typical(recording: StepMatrix) -> Typical:
    """On a host, each part's median, which other processes hardly move. With a device, means: see `_means`."""
    return _means(recording) if recording.has_kernels else _medians(recording)


def error_of_median(values: Floats) -> Floats:
    """Along the last axis."""
    deviation = np.median(np.abs(values - np.median(values, axis=-1, keepdims=True)), axis=-1)
    return np.asarray(_MAD_TO_ERROR * deviation / math.sqrt(values.shape[-1]))


def _medians(recording: StepMatrix) -> Typical:
    seconds, calls = recording.seconds, recording.calls
    middle, present = np.median(seconds, axis=1), np.count_nonzero(calls, axis=1)
    excess = seconds - middle[:, None]
    stalls = np.where(excess > np.maximum(middle[:, None], middle.sum() / 5), excess, 0)
    # Work that only some steps do, such as an optimiser's under gradient accumulation, counts by its mean.
    is_rare = (present > 1) & (present < 0.9 * calls.shape[1])
    recurring = np.where(is_rare[:, None], excess, stalls * _stall_by_themselves(stalls, middle)[:, None])
    steady, added = seconds - np.where(is_rare[:, None], excess, stalls), recurring.mean(axis=1)
    # Which steps a profile happens to hold may add or lose one stall.
    chance = added / np.maximum(np.count_nonzero(recurring, axis=1), 1) / 2
    errors = np.sqrt(error_of_median(steady) ** 2 + chance**2 + recording.errors**2)
    step = float(np.median(steady.sum(axis=0)) + added.sum())
    return Typical(step, middle + added, errors, calls.mean(axis=1), _error_of_mean(calls), steady)


def _stall_by_themselves(stalls: Floats, middle: Floats) -> np.ndarray:
    """A busy machine stalls each part in proportion to its time. A loader that runs dry stalls far more than that."""
    counts = np.count_nonzero(stalls, axis=1)
    own = np.maximum(middle, middle.sum() / 100)
    expected = (counts.sum() - counts + 1) * own / np.maximum(middle.sum() - own, own / 100 + 1e-12)
    log_chance = counts * np.log(expected + 1e-12) - log_gamma(counts + 1)  # About that of Poisson's tail.
    return np.asarray((counts >= max(_LEAST_STALLS, stalls.shape[1] / 10)) & (log_chance < math.log(_STALL_TAIL)))


def _means(recording: StepMatrix) -> Typical:
    """A device's idle time moves between parts from step to step, and medians would lose it. Odd steps are left out."""
    totals = recording.seconds.sum(axis=0)
    is_slow = totals > _SLOW_STEP * np.median(totals)
    kept = ~is_slow if is_slow.sum() < max(_LEAST_STALLS, len(totals) / 10) else np.full(len(totals), True)
    seconds, calls = recording.seconds[:, kept], recording.calls[:, kept]
    means = seconds.mean(axis=1)
    return Typical(
        float(means.sum()), means, _error_of_mean(seconds), calls.mean(axis=1), _error_of_mean(calls), seconds
    )


def _error_of_mean(values: Floats) -> Floats:
    return np.asarray(values.std(axis=1) / math.sqrt(max(values.shape[1] - 1, 1)))
