"""Figures whose unit is the user's own words, and is all that says what they measure."""

from perfdb.metrics import metric_name
from perfdb.records import Better
from perfdb.units import base_unit


def direction_of(printed_unit: str) -> Better | None:
    """Only a time or a rate says which way is better."""
    unit = base_unit(printed_unit)[0]
    return "lower" if unit == "s" else "higher" if unit.endswith("/s") else None


def go_metric(printed_unit: str) -> tuple[str, str, Better | None]:
    """(metric, unit, direction) for one of the value and unit pairs on a Go benchmark's line."""
    if printed_unit in ("ns/op", "sec/op"):
        return "latency", printed_unit, "lower"
    if printed_unit == "B/op":
        return "allocated_bytes", "B", "lower"
    if printed_unit == "allocs/op":
        return "allocations", "", "lower"
    if printed_unit == "MB/s":
        return "bandwidth", "MB/s", "higher"
    # A custom unit is also the figure's name, as in `p99-ns` or `hits/op`.
    ending = printed_unit.rpartition("-")[2]
    unit = ending if base_unit(ending)[0] in ("s", "B", "%") or direction_of(ending) else ""
    return metric_name(printed_unit.replace("/", " per ")), unit, direction_of(unit)
