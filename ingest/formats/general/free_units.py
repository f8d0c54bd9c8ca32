"""Figures whose unit is the user's own words, and is all that says what they measure."""

import re

from perfdb.records import Better
from perfdb.terms.metrics import metric_name
from perfdb.terms.units import base_unit


def direction_of(printed_unit: str) -> Better | None:
    """Which way is better for a unit: known only for a time or a rate."""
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
    unit = _unit_within(printed_unit)
    return metric_name(printed_unit.replace("/", " per ")), unit, direction_of(unit)


def _unit_within(printed: str) -> str:
    """A custom unit is also the figure's name, as in `p99-ns`, `ns/row` or `hits/op`. Empty where it has none."""
    measured, slash, per = re.sub(r"[-_]per[-_]", "/", printed).partition("/")
    ending = re.split(r"[-_]", measured)[-1]
    if base_unit(rate := f"{ending}{slash}{per}")[0].endswith("/s"):
        return rate
    # After a name these are more often a minimum, or a rate whose slash was left out.
    if ending.lower() in ("min", "h") or (ending != measured and measured.endswith(("_s", "_sec"))):
        return ""
    return ending if base_unit(ending)[0] in ("s", "B", "%") else ""
