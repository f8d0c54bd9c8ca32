"""Units are stored in one form, and gain a prefix when shown."""

import pytest

from perfdb.terms.units import base_unit, show_value


@pytest.mark.parametrize(
    ("printed", "stored"),
    [
        ("msec", ("s", 1e-3)),
        ("ns/op", ("s", 1e-9)),
        ("ms/token", ("s", 1e-3)),
        ("MiB", ("B", 2**20)),
        ("MB/s", ("B/s", 1e6)),
        ("Gbps", ("B/s", 1.25e8)),
        ("images per second", ("samples/s", 1)),
        ("tok/min", ("tokens/s", 1 / 60)),
        ("TFLOPS", ("flop/s", 1e12)),
        ("mW", ("W", 1e-3)),
        ("MW", ("W", 1e6)),
        ("kJ", ("J", 1e3)),
        ("Percent", ("%", 1)),
        ("widgets", ("widgets", 1)),
    ],
)
def test_units_convert_to_one_for_each_dimension(printed, stored):
    assert base_unit(printed) == stored


def test_values_gain_a_prefix_only_when_shown():
    shown = [
        show_value(*pair) for pair in ((0.0041, "s"), (3 * 2**30, "B"), (0, "s"), (float("nan"), ""), (-77.47, "%"))
    ]
    assert shown == ["4.100 ms", "3.000 GiB", "0 s", "NaN", "-77.47%"]
