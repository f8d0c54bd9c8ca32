"""Whether the change of some parts stands out: from the noise between steps, and from that between processes."""

import math
from collections.abc import Sequence

import numpy as np

from perfdb.profiles import Site
from perfdb.stats.causes.typical import Typical, error_of_median
from perfdb.stats.distributions import Floats, t_quantile

Members = list[int]
"""Rows of sites."""

_LEAST_SHARE, _LEAST_SHARE_OF_OTHER_WORK = 0.03, 0.01
"""Of the step. Where the calls or shapes differ there is no doubt that something changed, so less will do."""
_SURE_SHARE = 0.1
"""Page faults can treble a small operator's time in one process. Where processes differ, a change must be larger."""
_TAIL, _TAIL_FOR_OTHER_WORK = 0.002, 0.05
_MARGIN_ON_HOST, _MARGIN_ON_DEVICE = math.log(1.2), math.log(1.05)
"""How far one operator may stray from the others in two processes that run the same code."""
_SCATTERS = 3
_ON_DEVICE = ("trtexec", "nsys")


class Scales:
    """Weighs the changes between two sides."""

    def __init__(self, sites: Sequence[Site], base: Typical, head: Typical, format: str, has_kernels: bool) -> None:
        self.base, self.head = base, head
        self.changes = head.seconds - base.seconds
        spread = _SCATTERS * np.hypot(base.call_errors, head.call_errors)
        self.calls_differ = np.abs(head.calls - base.calls) > spread + 0.02 * np.maximum(base.calls, head.calls)
        self._whole = float(max(base.seconds.sum(), head.seconds.sum()))
        self._on_device = np.array([bool(site.kernel) or format in _ON_DEVICE for site in sites])
        self._operators = np.unique([site.operator for site in sites], return_inverse=True)[1]
        self._is_between = np.array([not (site.operator or site.modules) for site in sites])
        # Between onnxruntime's nodes runs little but its profiler, which a busy machine slows far more than arithmetic.
        self._is_bookkeeping = self._is_between & (format == "onnxruntime")
        freedom = base.steps.shape[1] + head.steps.shape[1] - 2
        stated = base.errors.any() or head.errors.any() or format in _ON_DEVICE
        self.knows_noise = bool(freedom or stated)
        self._t, self._t_for_other_work = map(float, t_quantile([_TAIL, _TAIL_FOR_OTHER_WORK], freedom or 30))
        is_measurable = np.minimum(base.seconds, head.seconds) > self._whole / 5000
        self._is_witness = is_measurable & ~self.calls_differ & (self._on_device | (not has_kernels))

    def change(self, members: Members) -> float:
        """Their seconds a step, head less base."""
        return float(self.changes[members].sum())

    def is_other_work(self, members: Members) -> bool:
        """Whether parts whose calls, shapes or kernels differ have changed by enough to matter."""
        size = abs(self.change(members))
        return size >= _LEAST_SHARE_OF_OTHER_WORK * self._whole and size > self._t_for_other_work * self._error(members)

    def has_other_speed(self, members: Members) -> bool:
        """Whether the same work takes another time, and has not merely moved along with everything else."""
        change = self.change(members)
        if abs(change) < _LEAST_SHARE * self._whole or abs(change) <= self._t * self._error(members):
            return False
        before, after = self.base.seconds[members].sum(), self.head.seconds[members].sum()
        if not before or not after:
            return True
        drift, scatter = self.drift(members)
        if self._is_between[members].all() and self.base.calls.any() and self.head.calls.any():
            drift += math.log(self.head.calls.sum() / self.base.calls.sum())  # Each call costs time around it too.
        on_device = self._on_device[members].all()
        if not on_device and abs(change) < min(_SCATTERS * scatter, _SURE_SHARE) * self._whole:
            return False
        least = (_MARGIN_ON_DEVICE if on_device else _MARGIN_ON_HOST) * (2 - self.knows_noise)
        sign = math.copysign(1, change)
        limit = max(sign * drift, 0) + max(least, _SCATTERS * scatter)
        return sign * math.log(after / before) > limit * (2 if self._is_bookkeeping[members].all() else 1)

    def drift(self, apart_from: Members) -> tuple[float, float]:
        """How the other operators moved: the median of their log ratios, and the scatter around it."""
        others = self._is_witness & ~np.isin(self._operators, self._operators[apart_from])
        if not others.any():  # All the work is one operator's, so its other calls bear witness.
            others = self._is_witness & ~np.isin(np.arange(len(others)), apart_from)
        if not others.any():
            return 0.0, 0.0
        ratios = np.log(self.head.seconds[others] / self.base.seconds[others])
        weights = np.sqrt(np.minimum(self.base.seconds, self.head.seconds)[others])
        middle = _weighted_median(ratios, weights)
        return middle, 1.4826 * _weighted_median(np.abs(ratios - middle), weights)

    def step_has_changed(self) -> bool:
        """Whether the step as a whole differs by more than its noise."""
        error = self._error(list(range(len(self.changes))))
        return bool(abs(self.head.step - self.base.step) > max(self._t_for_other_work * error, self._whole / 100))

    def _error(self, members: Members) -> float:
        """Parts tend to be slow in the same steps, so the noise of their sum may exceed the sum of their noise."""
        own = [math.sqrt((side.errors[members] ** 2).sum()) for side in (self.base, self.head)]
        joint = [float(error_of_median(side.steps[members].sum(axis=0))) for side in (self.base, self.head)]
        return math.hypot(*map(max, own, joint))


def _weighted_median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)])
