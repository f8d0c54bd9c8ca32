"""What a path says of a run, and what it does not."""

import pytest

from perfdb.ingest.context.from_path import REPEAT_KINDS, benchmark_from, stretches_in, values_in, without


def said_by(path):
    return values_in(path.split("/"), lambda _: False)


@pytest.mark.parametrize(
    ("folder", "device", "count"),
    [
        ("results_nvidia-3090", "RTX 3090", None),
        ("4090_v1", "RTX 4090", None),
        ("2x3090ti", "RTX 3090 Ti", "2"),
        ("rtx4070_ti_super", "RTX 4070 Ti Super", None),
        ("1080Ti", "GTX 1080 Ti", None),
        ("nvidia-ada5000", "RTX 5000 Ada", None),
        ("4xA6000_v2", "RTX A6000", "4"),
        ("QuadroRTX8000", "Quadro RTX 8000", None),
        ("8xA100_SXM4", "A100 SXM4", "8"),
        ("Rack_1xH200_140GB_SXM_h200_v2", "H200 SXM5 140GB", "1"),
        ("H100x8", "H100", "8"),
        ("8xA100_2gpu", "A100", "2"),
        ("vllm_h100", "H100", None),
        ("results_nvidia-l4", "L4", None),
        ("t4", "T4", None),
        ("amd-r9700-tuned", "Radeon AI PRO R9700", None),
        ("7900xtx", "Radeon RX 7900 XTX", None),
        ("8xMI300X_2xEPYC_9575F", "MI300X", "8"),
        ("intel-arc-b580", "Intel Arc B580", None),
        ("m2-ultra", "Apple M2 Ultra", None),
        ("macbook_air_m1", "Apple M1", None),
        ("v5litepod-16", "TPU v5e", None),
        ("tpu-v4-8", "TPU v4", None),
        ("trn1.32xlarge", "Trainium1", None),
        ("orin_nano", "Jetson Orin Nano", None),
        ("epyc-9654", "EPYC 9654", None),
        ("A100/epyc-7763", "A100", None),
    ],
)
def test_a_device_is_recognised_as_people_write_it(folder, device, count):
    found = said_by(f"{folder}/net.log")
    assert (found.get("hardware"), found.get("devices")) == (device, count)


@pytest.mark.parametrize(
    "path",
    [
        *("slurm-4090.out", "jobs/4090/a.log", "step_3090.log", "seq-2080.log", "bert.o4090", "net_14090.log"),
        *("video_1080.log", "1920x1080.log", "loss_0.4090.log", "2026-03-01_2050.log", "lstm_l2_h200.log"),
        *("bge-m3.log", "MiniMax-M2.7.log", "Qwen3-30B-A3B.log", "RepVGG-A2.log", "mixtral-8x7b.log"),
        *("a100_vs_h100.log", "w7900-3090.txt"),
        *("home/xavier/a.log", "mmlu_pro_4000.log", "yolo_v5lite.log", "pytest-3090/a.log"),
        *("pp512_tg128.log", "net_ep10.log", "cp312/a.log", "gpu3/a.log", "gpu16/a.log", "net_node4.log"),
    ],
)
def test_other_numbers_and_model_names_say_nothing(path):
    assert said_by(path) == {}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("llama_tp2_qps4.0.json", {"tp": "2"}),
        ("TP8PP2/dp=4_ep8.log", {"tp": "8", "pp": "2", "dp": "4", "ep": "8"}),
        ("4nodes/net_2gpu.log", {"nodes": "4", "devices": "2"}),
        ("nnodes=2/num_gpus_8.log", {"nodes": "2", "devices": "8"}),
        ("node07/a.log", {"env.host": "node07"}),
        ("node2/a.log", {"env.host": "node2"}),
        ("net_gpu-12.log", {"env.host": "gpu-12"}),
        ("gpu-node-07/a.log", {"env.host": "gpu-node-07"}),
        ("net_gpu-node-16.log", {"env.host": "gpu-node-16"}),
        ("dgx16/a.log", {"env.host": "dgx16"}),
        ("Cloud_Texas_192-222-52-10_v2/a.log", {"env.host": "192-222-52-10"}),
        ("192.168.4.120/a.log", {"env.host": "192.168.4.120"}),
        ("net_32-3-224-224/mlp_32-64-128-128/trt_10.0.1.6.log", {}),
        ("host=foo/a.log", {"env.host": "foo"}),
        ("net_ip-10-0-0-1.log", {"env.host": "ip-10-0-0-1"}),
    ],
)
def test_a_path_gives_parallelism_and_the_host(path, expected):
    assert said_by(path) == expected


@pytest.mark.parametrize(
    ("name", "kinds", "rest"),
    [
        ("15-08-2024_22-16-18", ["time"], ""),
        ("net_seed3_node07_9f31c0e_4711093", ["number", "host", "hash", "number"], "net"),
        ("results_amd-r9700-tuned_tp2_fp16", ["hardware", "tp", "precision"], "results_tuned"),
        ("net__rocm6_4_4__ctx_32768", [], "net_rocm6_4_4_ctx_32768"),
    ],
)
def test_stretches_cover_what_is_understood_and_no_more(name, kinds, rest):
    stretches = stretches_in(name)
    assert ([one.kind for one in stretches], without(name, stretches)) == (kinds, rest)
    assert all(one.value == name[one.start : one.end] for one in stretches if one.kind in REPEAT_KINDS)


@pytest.mark.parametrize("path", ["bert/node07/out.log", "bert/seed1/tp2.log", "bert/nvidia-3090/a100_fp16.log"])
def test_a_benchmark_is_not_named_after_its_context(path):
    assert benchmark_from(path.split("/"), ()) == "bert"
