"""Which chip a tpu-perf row was measured on. The file does not say, but its utilisation gives the chip's peak away."""

from dataclasses import dataclass

from perfdb.records import Result

# Tera-operations a second that tpu-perf divides by. BM1688 has figures for one core, for two, and from older releases.
_PEAKS: dict[str, dict[str, tuple[float, ...]]] = {
    "BM1684": {"fp32": (2.2,), "int8": (17.6,)},
    "BM1684X": {"fp32": (2.0,), "fp16": (16.0,), "bf16": (16.0,), "int8": (32.0,)},
    "BM1688": {"fp32": (0.225, 0.45, 0.25), "fp16": (1.8, 3.6, 2.0), "bf16": (1.8, 3.6, 2.0), "int8": (7.2, 14.4, 8.0)},
    "CV186X": {"fp32": (0.09375,), "fp16": (0.75,), "bf16": (0.75,), "int8": (3.0,)},
}
_BEFORE_PRECISION_COLUMN = ("BM1684", "BM1684X")


@dataclass(frozen=True, slots=True)
class Target:
    """The chip and precision that a row's figures point to; None where they fit several, or none."""

    chip: str | None = None
    precision: str | None = None


def infer_target(
    work: Result, latency: Result, utilisation: Result, precision: str | None, earlier_chip: str | None
) -> Target:
    """The chips and precisions whose peak is work / latency / utilisation, within the rounding of the three."""
    (least_work, most_work), (shortest, longest), (idlest, busiest) = map(_bounds, (work, latency, utilisation))
    if not (least_work > 0 and shortest > 0 and idlest > 0):
        return Target(earlier_chip)
    # Giga-operations over seconds and per cent, as tera-operations a second.
    low, high = least_work / longest / busiest / 10, most_work / shortest / idlest / 10
    fits = {
        (chip, name)
        for chip in (_PEAKS if precision else _BEFORE_PRECISION_COLUMN)
        for name, peaks in _PEAKS[chip].items()
        if precision in (name, None) and any(low <= peak <= high for peak in peaks)
    }
    # The first release divides by 32 whatever ran, so that peak proves nothing until a row has shown another.
    if precision is None and ("BM1684X", "int8") in fits and earlier_chip is None:
        return Target()
    fits = {fit for fit in fits if fit[0] == earlier_chip} or fits
    chips, precisions = {chip for chip, _ in fits}, {name for _, name in fits}
    return Target(chips.pop() if len(chips) == 1 else None, precisions.pop() if len(precisions) == 1 else None)


def _bounds(printed: Result) -> tuple[float, float]:
    margin = printed.resolution / 2 + abs(printed.value) * 1e-6
    return printed.value - margin, printed.value + margin
