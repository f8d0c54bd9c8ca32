import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

from perfdb.records import Origin

OUT_OF_MEMORY = "Traceback (most recent call last):\nRuntimeError: CUDA out of memory.\nDONE!\n"
WHOLE_LOGS = [
    "nvlog/ncf.log",
    "transformer-xl-train/base.log",
    "transformer-xl-eval/eval.log",
    "bert-tf/squad.log",
    "bert-trt/perf.log",
    "gnmt/train.log",
    "ssd/benchmark.log",
    "dllogger-stdout/ncf.log",
    "dllogger-json/raport.json",
]


def sample(name, lines=None):
    return "".join((SAMPLES / name).read_text().splitlines(keepends=True)[:lines])


def in_tree(root, system, task, text, **side_files):
    log = root / system / task / "03-02-2024_10-20-30.txt"
    log.parent.mkdir(parents=True)
    log.write_text(text)
    for path, name in ((root / system / "sys_pytorch.txt", "system_file"), (log.parent / "benchmark.para", "para")):
        if name in side_files:
            path.write_text(side_files[name])
    return parse_file(log).run


@pytest.mark.parametrize("name", WHOLE_LOGS)
def test_a_log_written_twice_holds_its_runs_twice(name):
    once = [(run.status, run.params, values(run)) for run in parse_file(name).runs]
    assert [(run.status, run.params, values(run)) for run in parse_text(sample(name) * 2).runs] == once * 2


@pytest.mark.parametrize("name", WHOLE_LOGS)
def test_no_cut_stores_a_reading_that_the_whole_log_lacks(name):
    def readings(runs):
        return {number for run in runs for found in run.results for number in found.samples or [found.value]}

    text, runs = sample(name), parse_file(name).runs
    known = readings(runs) | {found.value for run in runs for found in run.results}
    for length in range(0, len(text), 3):
        assert readings(parse_text(text[:length]).runs) <= known, text[:length]


def test_nvlog_is_ok_when_only_the_accuracy_target_was_missed():
    run = parse_file("nvlog/ncf.log").run
    assert (run.benchmark, run.hardware, run.status, run.time) == ("ncf", "T4", "ok", 1570000000.125)
    assert run.params == {"mode": "train", "batch_size": 32768, "precision": "fp32", "devices": 1}
    assert values(run) == {"throughput": 2300000.5, "eval_accuracy": 0.75, "accuracy": 0.75, "time_to_target": 61.5}
    assert list(by_metric(run)["throughput"].samples) == [2100000.5, 2300000.5]


def test_nvlog_keeps_the_epochs_before_a_crash():
    run = parse_text(sample("nvlog/ncf.log", 7) + OUT_OF_MEMORY).run
    assert (run.failure, run.failure_line, values(run)) == ("out of memory", 9, {"throughput": 2100000.5})


def test_nvlog_keeps_tacotrons_iterations_and_epochs_apart():
    keys = ["run_start", "train_iter_items/sec: 50.5", "iter_time: 2.5", "train_epoch_avg_items/sec: 40.5"]
    keys += ["train_epoch_avg_items/sec: 55.5", "run_final", "run_time: 9.5", "run_stop"]
    run = parse_text("".join(f":::NVLOGv0.2.2 WaveGlow_PyT 1570000000.5 (log.py:1) {key}\n" for key in keys)).run
    assert (run.benchmark, run.backend, run.status) == ("waveglow", "torch", "ok")
    assert values(run) == {"throughput": 50.5, "latency": 2.5, "throughput_mean[epoch]": 55.5, "run_time": 9.5}


def test_transformer_xl_training_leaves_out_its_warm_up():
    run = parse_file("transformer-xl-train/base.log").run
    found = by_metric(run)
    assert (run.benchmark, run.hardware, run.status) == ("transformer-xl-base", "A30", "ok")
    assert run.params == {"mode": "train", "batch_size": 20, "precision": "fp32", "seq_len": 192, "devices": 1}
    assert (found["throughput"].value, found["throughput"].warmup, len(found["throughput"].samples)) == (9600.12, 3, 6)
    assert (found["latency"].value, found["time"].value, found["test_perplexity"].value) == (0.4, 30.0, 1480.3)
    assert run.env["throughput_target"] == "failed"
    assert 9900 not in values(run).values()


def test_transformer_xl_before_2020_left_out_one_reading_fewer():
    run = parse_text(sample("transformer-xl-train/base.log").replace("9600.12", "9550.20")).run
    assert by_metric(run)["throughput"].warmup == 2


def test_transformer_xl_fails_with_or_without_readings():
    assert parse_text(sample("transformer-xl-train/base.log", 5) + OUT_OF_MEMORY).run.failure == "out of memory"
    run = parse_text(sample("transformer-xl-train/base.log", 10)).run
    assert (run.failure, values(run)["throughput"]) == ("cut off", 9650)


def test_a_mixed_machine_leaves_the_hardware_unknown():
    text = sample("transformer-xl-train/base.log").replace("GPU 0: NVIDIA A30", "\nGPU 0: NVIDIA A30\nGPU 1: Tesla T4")
    assert parse_text(text).run.hardware is None


def test_transformer_xls_text_and_json_files_are_one_run():
    text = "".join(f"2024-03-09 16:00:00 - INFO - {line}\n" for line in sample(WHOLE_LOGS[1]).splitlines())
    logged = parse_text(text, "out/train_log.log").run
    steps = [(n, {"train_throughput": rate + 0.25}) for n, rate in enumerate(by_metric(logged)["throughput"].samples)]
    records = [{"type": "LOG", "step": step, "data": data} for step, data in [*steps, ([], {"train_perplexity": 9.5})]]
    twin = parse_text("".join(f"DLLL {json.dumps(record)}\n" for record in records), "out/train_log.json").run
    assert logged.time == 1710000000
    assert logged.key == twin.key is not None


def test_transformer_xl_for_tensorflow():
    steps = [f"step {n}00 | lr 0.001 | loss 8.50 | pplx 4914.77, bpc 12.2629, tok/s {n}0000" for n in (1, 2, 3, 4)]
    run = parse_text("".join(f"INFO:tensorflow:{line}\n" for line in [*steps, "Training throughput: 35000 tok/s"])).run
    assert (run.backend, run.status, by_metric(run)["throughput"].warmup) == ("tensorflow", "ok", 2)
    assert values(run) == {"loss": 8.5, "perplexity": 4914.77, "bpc": 12.2629, "throughput": 35000}


def test_transformer_xl_evaluation_counts_its_warm_up_in_batches():
    run = parse_file("transformer-xl-eval/eval.log").run
    assert run.params == {"mode": "infer", "batch_size": 4, "precision": "fp32", "seq_len": 128, "type": "pytorch"}
    assert by_metric(run)["latency"].warmup == 2
    assert values(run) == {
        "throughput": 12750.5,
        "latency": 0.04015,
        "latency_p99": 0.04475,
        "latency[with_warmup]": 0.045,
        "time": 1.35,
        "loss": 3.41,
        "perplexity": 30.265,
    }


def test_one_console_may_hold_training_and_then_evaluation():
    runs = parse_text(sample("transformer-xl-train/base.log") + sample("transformer-xl-eval/eval.log")).runs
    assert [(run.params["mode"], values(run)["throughput"]) for run in runs] == [("train", 9600.12), ("infer", 12750.5)]


def test_bert_training_and_inference_are_two_runs_under_one_label():
    training, inference = parse_file("bert-tf/squad.log").runs
    assert training.params == {"mode": "train", "batch_size": 12, "precision": "fp16", "devices": 4}
    assert inference.params == {"mode": "infer", "batch_size": 2, "precision": "fp16", "seq_len": 384, "devices": 4}
    assert (training.hardware, training.backend, inference.status) == ("T4", "tensorflow", "ok")
    assert list(by_metric(training)["throughput"].samples) == [40.5, 88.25, 87.75]
    assert values(training) == {
        "throughput": 88.0,
        "throughput[with_overhead]": 80.0,
        "loss": 2.5,
        "time": 300.0,
        "time[without_overhead]": 250.0,
    }
    assert values(inference) == {
        "throughput": 64.0,
        "latency": 0.03125,
        "latency_median": 0.031,
        "latency_p99": 0.0365,
        "latency_max": 0.041,
        "time": 30.0,
        "f1": 87.5,
    }


def test_a_crash_in_berts_inference_leaves_its_training_ok():
    runs = parse_text(sample("bert-tf/squad.log", 21) + OUT_OF_MEMORY).runs
    assert [run.failure for run in runs] == [None, "out of memory"]


def test_tensorrt_gives_a_run_for_each_batch_size():
    small, large = parse_file("bert-trt/perf.log").runs
    assert (small.params["batch_size"], large.params["batch_size"], large.backend) == (1, 8, "tensorrt")
    assert values(large) == {
        "time": 1,
        "latency": 0.01,
        "latency_p95": 0.0105,
        "latency_p99": 0.01175,
        "throughput": 800,
    }
    assert by_metric(large)["throughput"].derived
    assert parse_text(sample("bert-trt/perf.log").rstrip()).runs[1].status == "ok"
    assert values(parse_text("Running inference in 310.125 Sentences/Sec\n").run) == {"throughput": 310.125}


def test_gnmt_takes_the_epochs_figures_and_keeps_the_batches():
    run = parse_file("gnmt/train.log").run
    assert (run.benchmark, run.params) == ("gnmt", {"mode": "train", "batch_size": 200, "precision": "fp16"})
    assert values(run) == {
        "throughput": 42100,
        "val_throughput": 99500,
        "latency": pytest.approx(0.3),
        "loss": 8.25,
        "val_loss": 7.75,
        "test_bleu": 1.5,
        "time": 45,
    }
    assert (list(by_metric(run)["throughput"].samples), by_metric(run)["throughput"].warmup) == ([15e3, 41e3, 43e3], 1)


def test_ssds_rate_for_one_gpu_is_not_taken_for_the_jobs():
    assert values(parse_file("ssd/benchmark.log").run)["throughput"] == 80.0
    run = parse_text(sample("ssd/benchmark.log", 2) * 2 + "Training performance = 161.0 FPS\n").run
    assert values(run) == {"throughput": 161.0, "throughput[per_gpu]": 80.0, "throughput_median[per_gpu]": 80.5}


def test_the_tree_fills_in_what_the_log_leaves_out(tmp_path):
    system_file = "GPU: NVIDIA_GeForce_RTX_3080\nNVIDIA driver: 535.1\nGPU: NVIDIA_A40\nNVIDIA driver: 535.1\n"
    text, para = sample("ssd/benchmark.log"), "GLOBAL_BATCH 40\nGPU 1\n"
    run = in_tree(tmp_path, "3080_v1", "PyTorch_SSD_AMP", text, system_file=system_file, para=para)
    assert (run.benchmark, run.hardware, run.time, run.env["driver"]) == ("ssd", "RTX 3080", 1706955630, "535.1")
    assert run.params == {"mode": "train", "batch_size": 40, "precision": "amp", "devices": 1}
    assert (run.origins["hardware"], run.origins["precision"]) == (Origin.SIDE_FILE, Origin.PATH)


def test_the_logs_own_statements_beat_the_tree(tmp_path):
    text = sample("transformer-xl-train/base.log")
    run = in_tree(tmp_path, "2xA40", "PyTorch_transformerxlbase_FP16", text, system_file="GPU: NVIDIA_A40\n")
    assert (run.hardware, run.params["precision"], run.params["devices"]) == ("A30", "fp32", 1)


@pytest.mark.parametrize(
    ("system", "hardware", "devices"),
    [
        ("4xA100_SXM4", "A100 SXM4", 4),
        ("LambdaCloud_A10_v1", "A10", 1),
        ("2x2080Ti", "RTX 2080 Ti", 2),
        ("1080Ti", "GTX 1080 Ti", 1),
        ("site_8xA6000_v2", "RTX A6000", 8),
        ("site_8x_north_2xA40_v2", "A40", 2),
        ("site_8x_north_A40_v2", "A40", 1),
        ("QuadroRTX8000", "Quadro RTX 8000", 1),
        ("TitanRTX", "TITAN RTX", 1),
        ("p3.8xlarge", None, None),
    ],
)
def test_a_systems_folder_names_its_gpus(tmp_path, system, hardware, devices):
    run = in_tree(tmp_path, system, "PyTorch_bert_base_squad_FP16", " training throughput: 44.5\nDONE!\n")
    assert (run.hardware, run.params.get("devices"), values(run)) == (hardware, devices, {"throughput": 44.5})


def test_a_run_in_the_tree_that_died_at_once_is_stored_as_failed(tmp_path):
    run = in_tree(tmp_path, "3080", "PyTorch_maskrcnn_FP32", OUT_OF_MEMORY)
    assert (run.benchmark, run.failure, run.results) == ("maskrcnn", "out of memory", [])


def test_a_lone_headline_in_the_tree_is_a_run():
    run = parse_file("_trees/lambda-log/2x3080_v1/PyTorch_bert_base_squad_FP16/05-04-2021_09-30-00.txt").run
    assert (run.benchmark, run.hardware, values(run)) == ("bert_base_squad", "RTX 3080", {"throughput": 151.25})


@pytest.mark.parametrize("name", WHOLE_LOGS)
def test_trailing_spaces_change_nothing(name):
    padded = parse_text(sample(name).replace("\n", "  \n")).runs
    assert [(run.params, values(run)) for run in padded] == [(run.params, values(run)) for run in parse_file(name).runs]


GNMT_SUMMARY = (
    "# Training Summary\n"
    "|**GPUs**|**Batch Size / GPU**|**Throughput - TF32 (tok/s)**|**Time to Train - TF32 (min)**|\n"
    "|---:|---:|---:|---:|\n"
    "|  {}|  200|  41800.5|  0.75|\n"
)


def test_gnmts_closing_table_adds_to_its_log():
    parsed = parse_text(sample("gnmt/train.log") + GNMT_SUMMARY.format(1))
    found = values(parsed.run)
    assert (parsed.format, parsed.run.params["devices"], parsed.run.params["precision"]) == ("gnmt", 1, "tf32")
    assert (found["throughput"], found["throughput[all_epochs]"], found["time_to_train"]) == (42100, 41800.5, 45)
    assert len(by_metric(parsed.run)["throughput"].samples) == 3


def test_a_readme_that_quotes_gnmts_log_is_read_for_its_tables():
    assert parse_text(sample("gnmt/train.log") + GNMT_SUMMARY.format(1), "README.md").format == "nvidia-md-table"


def test_one_ranks_rates_are_no_samples_of_gnmts_total():
    results = by_metric(parse_text(sample("gnmt/train.log") + GNMT_SUMMARY.format(4)).run)
    assert (results["throughput"].value, len(results["throughput"].samples)) == (42100, 0)
    assert list(results["throughput[per_gpu]"].samples) == [15000, 41000, 43000]


def test_berts_early_wording_gives_both_phases():
    text = "".join(
        f"0 Total {phase} Time = 90.00 {phase} Time W/O start up overhead = 80.00 Sentences processed = 4000\n"
        f"0 {phase} Performance = {rate} sentences/sec\n"
        for phase, rate in (("Training", 50.0), ("Inference", 120.5))
    )
    assert [(run.status, run.params["mode"], values(run)) for run in parse_text(text).runs] == [
        ("ok", "train", {"time": 90, "time[without_overhead]": 80, "throughput": 50}),
        ("ok", "infer", {"time": 90, "time[without_overhead]": 80, "throughput": 120.5}),
    ]


def test_nvlog_phrases_give_tensorflows_settings_average_and_end():
    phrases = (
        *('Name: "wrenet_v1.5"', "Last note: plain words", "Starting Model Training...", "Num GPUs: 2"),
        *("Per-GPU Batch Size: 96", "iteration: 10", "total_ips: 700.5", "iteration: 20", "total_ips: 720.5"),
        *("Average total_ips: 711.25", "Ending Model Training ..."),
    )
    lines = [f":::NVLOGv0.2.3 None 1600000000.5 (runner.py:1) {phrase}\n" for phrase in phrases]
    parsed = parse_text("".join(lines))
    run = parsed.run
    assert (run.status, run.benchmark, values(run), parsed.warnings) == (
        "ok",
        "wrenet_v1.5",
        {"throughput": 711.25},
        [],
    )
    assert run.params == {"mode": "train", "batch_size": 96, "devices": 2}
    assert list(run.results[0].steps) == [10, 20]
    assert parse_text("".join(lines[:-2])).run.failure == "cut off"


def test_nvlogs_json_document_is_a_run():
    run = parse_file("nvlog-json/nvlog.json").run
    assert (run.status, run.benchmark, run.hardware, run.params["batch_size"]) == ("ok", "waveglow", "T4", 6)
    assert values(run) == {"run_time": 21.5, "latency": 0.75, "throughput[epoch]": 5300.25}
    assert parse_text(sample("nvlog-json/nvlog.json").replace("run_final", "train_loop")).run.failure == "cut off"


def test_berts_command_line_gives_the_batch_size_in_the_tree(tmp_path):
    text = "python run_squad.py --do_train --train_batch_size=20 --max_seq_length=256\n training throughput: 31.5\n"
    run = in_tree(tmp_path, "A40", "PyTorch_bert_base_squad_FP32", text)
    assert (run.params["batch_size"], run.params["seq_len"]) == (20, 256)


def test_a_killed_mask_rcnn_keeps_its_iterations_and_the_solvers_batch_size(tmp_path):
    config = "DTYPE: float16\nSOLVER:\n  IMS_PER_BATCH: 12\nTEST:\n  IMS_PER_BATCH: 1\n"
    iteration = "eta: 0:01:00  iter: 20  loss: 3.5000 (3.7500)  time: 0.2500 (0.4000)  max mem: 900\n"
    run = in_tree(tmp_path, "A40", "PyTorch_maskrcnn_FP16", config + iteration)
    assert (run.failure, run.params["batch_size"], values(run)) == ("cut off", 12, {"loss": 3.5, "latency": 0.25})


def nvlog_records(*bodies):
    return [f":::NVLOGv0.2.3 heron 1700000000.123456789 (hooks/training_hooks.py:41) {body}" for body in bodies]


@pytest.mark.parametrize("width", [80, 84, 85, 88])
def test_nvlog_records_that_a_terminal_folded_keep_all_their_digits(width):
    arguments = 'args: {"batch_size": 48, "output_directory": "/results/of/a/long/experiment/with/a/name", "epochs": 2}'
    figures = "imgs_per_sec: 812.123456789", "total_loss: 12.987654321", "l2_loss: 0.123456789012"
    lines = nvlog_records(arguments, *figures, "run_stop")
    folded = "".join(f"  {line[at : at + width]}\n" for line in lines for at in range(0, len(line), width))
    run = parse_text(folded).run
    assert values(run) == {"throughput": 812.123456789, "loss": 12.987654321, "l2_loss": 0.123456789012}
    assert (run.status, run.params["batch_size"]) == ("ok", 48)


def test_a_number_printed_after_an_nvlog_record_is_no_part_of_it():
    text = "".join(f"{line}\n77\n" for line in nvlog_records("total_loss: 2.5", "total_loss: 1.5"))
    assert values(parse_text(text).run) == {"loss": 1.5}


def test_bert_for_tensorflow_2_counts_sequences_and_states_its_settings_first():
    run = parse_text(
        "  Batch size = 24\nhvd.size() = 4\nTotal Training Time = 120.50 for Sequences = 9600\n"
        "Throughput Average (sequences/sec) = 88.25\nDLL 2024-02-03 10:00:00.000001 -  total_loss : 6.5 \n"
    ).run
    assert (run.backend, run.params) == ("tensorflow", {"mode": "train", "batch_size": 24, "devices": 4})
    assert values(run) == {"time": 120.5, "throughput": 88.25, "loss": 6.5}


LAMBDA_TABLE = "_trees/lambda-csv/pytorch-train-throughput-fp16.csv"


def test_lambdas_table_gives_a_run_for_each_model_that_ran():
    runs = parse_file(LAMBDA_TABLE).runs
    assert [(run.benchmark, run.hardware, run.params["devices"], run.results[0].value) for run in runs] == [
        ("ssd", "RTX A5000", 1, 120),
        ("gnmt", "RTX A5000", 1, 45000),
        ("ssd", "A100 PCIe 40GB", 4, 900),
        ("transformer-xl-base", "A100 PCIe 40GB", 4, 81000),
    ]
    assert (runs[1].params["precision"], runs[1].results[0].unit) == ("fp16", "tokens/s")


def test_lambdas_table_of_batch_sizes_holds_no_rates():
    assert parse_text(sample(LAMBDA_TABLE), "pytorch-train-bs-fp16.csv").format is None


def test_a_figure_that_ends_a_cut_table_of_lambdas_is_left_out():
    runs = parse_text(sample(LAMBDA_TABLE)[:-5], "pytorch-train-throughput-fp16.csv").runs
    assert {run.line for run in runs} == {2}
