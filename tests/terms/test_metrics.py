"""Metric names, and which way is better."""

import pytest

from perfdb.terms.metrics import direction, metric_name


def test_directions_come_from_the_vocabulary_alone():
    names = ("wps", "latency_p99.9[on_chip]", "val_loss", "memory_peak[cuda:2]", "latency (ms)", "temperature")
    assert [direction(name) for name in names] == ["higher", "lower", "lower", "lower", "lower", None]
    assert metric_name("P99 Latency") == "latency_p99"


@pytest.mark.parametrize(
    ("metric", "unit", "better"),
    [
        ("speed", "ms/step", None),
        ("throughput", "s/it", None),
        ("throughput", "s/epoch", None),
        ("latency", "samples/s", None),
        ("memory", "GB/s", None),
        ("speed", "it/s", "higher"),
        ("latency", "ms/step", "lower"),
        ("power", "J/s", "lower"),
    ],
)
def test_a_unit_that_contradicts_the_name_leaves_no_direction(db, metric, unit, better):
    db.add("net", metric, 80, unit=unit)
    assert next(db.export())["better"] == better
