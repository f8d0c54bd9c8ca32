"""No GPU is at hand. Stand-ins for nvidia-smi and amd-smi answer in the real tools' formats."""

import json

import pytest

from perfdb.runners.machine.gpus import visible_gpus

A100 = "NVIDIA A100-SXM4-40GB"
CARDS = f"0, GPU-aa11, NVIDIA L4, 550.54\n1, GPU-bb22, Tesla T4, 550.54\n2, GPU-cc33, {A100}, 550.54"
SLICES = f"""\
GPU 0: NVIDIA L4 (UUID: GPU-aa11)
GPU 1: Tesla T4 (UUID: GPU-bb22)
GPU 2: {A100} (UUID: GPU-cc33)
  MIG 3g.20gb     Device  0: (UUID: MIG-dd44)
  MIG 1g.5gb      Device  1: (UUID: MIG-GPU-cc33/7/0)"""


@pytest.fixture
def nvidia(program):
    program("nvidia-smi", f"""if [ "$1" = -L ]; then echo '{SLICES}'; else echo '{CARDS}'; fi""")


def models(**environment):
    return [gpu.model for gpu in visible_gpus(environment)]


@pytest.mark.parametrize(
    ("listed", "seen"),
    [
        ("1,0", ["Tesla T4", "NVIDIA L4"]),
        ("GPU-aa", ["NVIDIA L4"]),
        ("", []),
        ("-1", []),
        ("0,-1,1", ["NVIDIA L4"]),
        ("MIG-GPU-cc33/7/0", [f"{A100} MIG 1g.5gb"]),
        ("MIG-dd44", [f"{A100} MIG 3g.20gb"]),
        ("2", [f"{A100} MIG 3g.20gb"]),
    ],
)
def test_cuda_visible_devices_picks_cards_and_slices(nvidia, listed, seen):
    assert models(CUDA_VISIBLE_DEVICES=listed) == seen


@pytest.mark.parametrize("wrapped", [False, True])
def test_amd_cards_answer_to_rocr_and_then_to_hip(program, wrapped):
    names = ["AMD Instinct MI300X", "AMD Instinct MI210", "AMD Radeon RX 7900 XTX"]
    cards = [
        {"gpu": n, "asic": {"market_name": name, "asic_serial": f"0xAB{n}"}, "driver": {"version": "6.8.5"}}
        for n, name in enumerate(names)
    ]
    program("nvidia-smi", "exit 9")
    program("amd-smi", f"echo '{json.dumps({'gpu_data': cards} if wrapped else cards)}'")
    assert (models(), visible_gpus({})[0].driver) == (names, "6.8.5")
    assert models(ROCR_VISIBLE_DEVICES="1,2", HIP_VISIBLE_DEVICES="1") == names[2:]
    assert models(ROCR_VISIBLE_DEVICES="GPU-ab1") == models(CUDA_VISIBLE_DEVICES="1") == names[1:2]


def test_a_command_is_stored_under_the_gpu_only_if_it_opened_it(db, nvidia, write, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-dd44")
    write("dev/nvidia-uvm", "")
    scripts = {"opens": "(sleep 0.5 < dev/nvidia-uvm); true", "does-not": "sleep 0.1", "crashes": "exit 1"}
    report = db.run([db.command_launch(["sh", "-c", text], benchmark=name) for name, text in scripts.items()], runs=1)
    opened, unused, crashed = (one.runs[0].hardware for one in report.outcomes)
    on_cpu = db.run(db.command_launch(["true"], benchmark="job", hardware="cpu"), runs=1).outcomes[0].runs[0].hardware
    assert (opened, unused, crashed) == ("A100 SXM4 40GB MIG 3g.20gb", on_cpu, None)
