"""optimum-benchmark."""

import json

import pytest
from parsing import SAMPLES, parse_file, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


OPTIMUM = sample("optimum-json/benchmark.json")


def test_optimum_names_a_figure_by_its_section_and_keeps_energy_as_printed():
    run = parse_text(OPTIMUM).run
    assert (run.benchmark, run.backend, run.hardware, run.commit) == ("heron-8b", "torch", "NVIDIA L4", None)
    assert run.params == {"batch_size": "2", "seq_len": "64", "precision": "bf16"}
    assert {result.metric: (result.value, result.unit) for result in run.results} == {
        "load_time": (4.5, "s"),
        "latency[decode]": (0.625, "s"),
        "latency_median[decode]": (0.625, "s"),
        "throughput[decode]": (99.2, "tokens/s"),
        "memory_rss[decode]": (900.5e6, "B"),
        "memory_peak[decode]": (16e9, "B"),
        "energy[decode]": (2e-05, "kWh"),
        "gpu_energy[decode]": (2e-05, "kWh"),
        "efficiency[decode]": (3.1e6, "tokens/kWh"),
    }
    assert parse_text(OPTIMUM.replace('"cuda"', '"cpu"')).run.hardware == "AMD EPYC 7543"


def test_an_optimum_folder_is_one_run(db, write):
    whole = write("out/benchmark.json", OPTIMUM)
    for half, content in json.loads(OPTIMUM).items():
        write(f"out/benchmark_{half}.json", json.dumps(content))
    db.ingest(whole.parent)
    assert len({row["run"] for row in db.export()}) == 1


def test_optimum_of_2023_takes_its_context_from_the_file_beside_it(write):
    write("hydra_config.yaml", "model: birds/heron\ndevice: cuda\nenvironment: {gpus: [Tesla T4]}\n")
    run = parse_file(write("inference_results.csv", sample("optimum-csv/inference_results.csv")).resolve()).run
    assert (run.benchmark, run.hardware) == ("heron", "Tesla T4")
    assert values(run) == {"latency": 0.025, "throughput": 80, "memory_reserved": 1.5e9, "throughput[decode]": 41.5}


def test_optimum_does_not_count_the_card_that_drives_the_screen():
    file = json.loads(sample("optimum-json/benchmark.json"))
    file["config"]["backend"]["device"] = "cuda"
    file["config"]["environment"]["gpu"] = ["Tesla V100", "NVIDIA DGX Display", "Tesla V100"]
    assert parse_text(json.dumps(file)).run.hardware == "Tesla V100"


def test_optimum_has_older_words_for_its_quantization_and_for_one_unit(write):
    write("hydra_config.yaml", "model: heron\nbackend: {quantization_strategy: gptq}\n")
    run = parse_file(write("training_results.csv", ",overall.throughput(samles/s)\n0,2.5\n").resolve()).run
    assert (run.params, run.results[0].unit) == ({"quantization": "gptq"}, "samples/s")


@pytest.mark.parametrize(
    ("config", "params"),
    [
        ({"load_in_8bit": False, "load_in_4bit": True}, {"bits": "4"}),
        ({"load_in_8bit": True}, {"bits": "8"}),
        ({"nbits": 2}, {"bits": "2"}),
        ({"quant_type": "int8_weight_only"}, {"weights": "int8_weight_only"}),
    ],
)
def test_optimum_tells_apart_the_widths_of_one_scheme_of_quantization(config, params):
    whole = json.loads(OPTIMUM)
    whole["config"]["backend"]["quantization_config"] = config
    assert params.items() <= parse_text(json.dumps(whole)).run.params.items()


def test_optimum_without_its_config_still_tells_training_from_inference():
    assert parse_text(",training.throughput(samples/s)\n0,12.5\n").run.params == {"mode": "train"}
