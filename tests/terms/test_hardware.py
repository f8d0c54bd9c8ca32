"""Each device has one spelling."""

import pytest

from perfdb.terms.hardware import device_class, device_name, find_device, names_part_of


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


def test_a_cv84x6_is_a_tpu():
    assert device_class("CV84X6") == "TPU"
