"""Units, device names, metric names and dates: each under one spelling."""

import pytest

from perfdb.git import fetch_command
from perfdb.terms.hardware import device_class, device_name, find_device, names_part_of
from perfdb.terms.metrics import direction, metric_name
from perfdb.terms.times import iso_time, parse_time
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


@pytest.mark.parametrize(
    "spellings",
    [
        ("A100 SXM4 80GB", "NVIDIA_A100-SXM4-80GB", "nvidia a100 80gb sxm4"),
        ("H100 SXM5 80GB", "NVIDIA H100 80GB HBM3", "H100-SXM-80GB"),
        ("RTX 3090", "NVIDIA_GeForce_RTX_3090", "rtx3090"),
        ("Xeon Gold 6248", "Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz"),
        ("EPYC 7742", "AMD EPYC 7742 64-Core Processor"),
        ("MI300X", "AMD Instinct MI300X"),
        ("A10", "NVIDIA A10"),
        ("H200 SXM5 141GB", "Virtualized NVIDIA H200-SXM-141GB", "NVIDIA H200-SXM5-141GB"),
        ("GC200", "Graphcore IPU GC200", "Colossus Mk2 GC200 IPU"),
        ("Jetson Thor", "Jetson-Thor_TRT", "NVIDIA Jetson AGX Thor Developer Kit"),
        ("Jetson AGX Orin 64GB", "NVIDIA Jetson AGX Orin 64G", "jetson_orin_agx_64gb"),
        ("A100 MIG 1g.5gb", "NVIDIA_A100-MIG-1g.5gb", "a100 1g.5gb"),
        ("A100 SXM4 40GB MIG 3g.20gb", "NVIDIA A100-SXM4-40GB MIG 3g.20gb"),
        ("CV84X6", "sophgo cv84x6"),
        ("Jetson Orin Nano", "nvidia jetson orin nano"),
    ],
)
def test_a_device_has_one_spelling(spellings):
    assert {device_name(spelling) for spelling in spellings} == {spellings[0]}


@pytest.mark.parametrize(
    ("folder", "device"),
    [
        ("Rack_A2_L40Sx8", "L40S"),
        ("Box_A100_PCIe_A100x2", "A100 PCIe"),
        ("A100-MIG_7x1g.10gb", "A100 MIG"),
        ("A100_1g.5gb", "A100 MIG"),
        ("demo_CV84X6_int8", "CV84X6"),
        ("R100x4A100-SXM4-40GB", "A100 SXM4 40GB"),
        ("dgxh100_ngc", "H100"),
        ("at_0x1a100", None),
        ("cloud_8xAscend910B", "Ascend 910B"),
    ],
)
def test_a_folder_names_the_accelerator_that_it_counts_and_a_slice_is_no_whole_board(folder, device):
    assert find_device(folder) == device


def test_an_a10_is_no_part_of_an_a100():
    assert (names_part_of("a10", "A100 SXM4"), names_part_of("a100-sxm4", "A100 SXM4")) == (False, True)


def test_directions_come_from_the_vocabulary_alone():
    names = ("wps", "latency_p99.9[on_chip]", "val_loss", "memory_peak[cuda:2]", "latency (ms)", "temperature")
    assert [direction(name) for name in names] == ["higher", "lower", "lower", "lower", "lower", None]
    assert metric_name("P99 Latency") == "latency_p99"


@pytest.mark.parametrize(
    "written",
    [
        "2026-01-31T14:05:00Z",
        "2026/01/31 15:05 +01:00",
        "31.01.2026 14:05",
        "1/31/2026 2:05 PM",
        "Sat Jan 31 14:05:00 2026",
        1769868300000,
    ],
)
def test_dates_are_read_in_their_usual_spellings(written):
    assert iso_time(parse_time(written)) == "2026-01-31T14:05:00Z"


def test_an_ambiguous_date_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="day first or month first"):
        parse_time("01/02/2026")


def test_a_cv84x6_is_a_tpu():
    assert device_class("CV84X6") == "TPU"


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


@pytest.mark.parametrize(
    ("ref", "rest"),
    [
        ("origin/release/2.1~3", "origin release/2.1:refs/remotes/origin/release/2.1"),
        ("HEAD^!", "--unshallow"),
        ("a b; ls", "origin"),
        ("--all", "origin"),
    ],
)
def test_a_fetch_hint_repeats_only_the_name_of_a_branch(ref, rest):
    assert fetch_command(ref) == f"git fetch {rest}"
