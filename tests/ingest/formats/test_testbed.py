"""Cerebras, SambaNova, torchvision's trainer on Gaudi, and LLM-Inference-Bench."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

CEREBRAS = (SAMPLES / "cerebras/train.log").read_text()
SAMBANOVA = (SAMPLES / "sambanova/train.log").read_text()
TORCHVISION = (SAMPLES / "torchvision-metric-logger/train.log").read_text()


def test_the_last_global_rate_sums_up_a_cerebras_run():
    run = parse_text(CEREBRAS).run
    assert (run.hardware, run.failure, run.time) == ("CSX", None, 1772614800)
    assert run.params == {"batch_size": "96", "devices": "2", "mode": "train"}
    assert values(run) == {
        "loss": 5.5,
        "throughput": 890,
        "throughput[smoothed]": 860,
        "eval_loss": 6.2512,
        "eval_throughput": 2100,
        "eval_throughput[smoothed]": 2000,
        "eval_accuracy": 0.125,
        "time": 3.5,
    }


def test_cerebras_counts_its_samples_after_a_crash_too():
    crash = "ERROR:   Initiating shutdown sequence due to a lost link"
    failed, good = parse_text(CEREBRAS.replace("INFO:   Training completed successfully!", crash) + CEREBRAS).runs
    assert (failed.failure, good.failure) == ("crashed: a lost link", None)
    assert "time" not in values(failed)


def test_a_new_cerebras_run_starts_where_the_step_falls_back():
    steps = "".join(line for line in CEREBRAS.replace("CSX", "xla:0").splitlines(True) if "| Train" in line)
    runs = parse_text(f"{steps}{steps}Training Complete. Completed 64 sample(s) in 9.5 seconds.\n").runs
    assert [(run.failure, run.hardware) for run in runs] == [("cut off", None), (None, None)]


def test_cerebras_with_tensorflow_states_its_rate_at_the_end():
    run = parse_file("cerebras-tf/train.log").run
    assert values(run) == {"throughput": 640, "time": 5, "throughput[steps]": 19.5, "loss": 6.125}


def test_cerebras_with_tensorflow_may_space_out_its_unit():
    run = parse_text((SAMPLES / "cerebras-tf/train.log").read_text().replace("samples/second.", "samples / second")).run
    assert (values(run)["throughput"], run.failure) == (640, None)


def test_a_cerebras_step_that_lost_its_start_is_one_of_training():
    run = parse_text("Step=5, Loss=3.5, Rate=70.00 samples/sec, GlobalRate=68.00 samples/sec\n").run
    assert values(run) == {"loss": 3.5, "throughput[smoothed]": 70, "throughput": 68}


def test_sambanova_keeps_both_token_rates_and_no_placeholder():
    run = parse_text(SAMBANOVA).run
    assert (run.hardware, run.failure, list(by_metric(run)["loss"].samples)) == ("SN30", None, [5.5, 4.5])
    assert values(run) == {
        "throughput[steps]": 0.5,
        "loss": 4.499,
        "time": 6.5,
        "throughput[end_to_end]": 1200.5,
        "throughput": 2048,
    }


def test_a_sambanova_job_that_misses_its_target_fails_with_its_results():
    error = "Traceback (most recent call last):\nAssertionError: Expected throughput to be at least 9000.0\n"
    run = parse_text(SAMBANOVA + error).run
    assert (run.failure, values(run)["throughput"]) == (
        "missed its target: Expected throughput to be at least 9000.0",
        2048,
    )


@pytest.mark.parametrize(
    "line",
    [
        "e2e_latency: 8.0 seconds, throughput: 40.1234567 samples/s, measured over 20 iterations.",
        "inner train loop time : 8.0 for 2 epochs, number of global steps: 20, e2e samples_per_sec: 40.1234567",
    ],
)
def test_the_time_in_a_sambanova_summary_is_of_the_whole_measurement(line):
    assert values(parse_text(line).run) == {"throughput": 40.1234567, "time": 8}


@pytest.mark.parametrize("text", [TORCHVISION, json.dumps(TORCHVISION.splitlines(True), indent=1)])
def test_torchvision_is_read_from_a_log_or_a_notebook_and_cuda_names_no_device(text):
    run = parse_text(text).run
    assert (run.benchmark, run.hardware, run.failure) == ("resnet18", None, None)
    assert run.params == {"mode": "train", "batch_size": "64", "precision": "amp"}
    found = values(run)
    assert (found["throughput"], found["latency"], found["memory_peak"]) == (1600.5, 0.04, 950 * 2**20)
    assert (found["time[epoch]"], found["val_top1"], found["top1"]) == (65, 2.5, 3.125)


def test_torchvision_that_ends_within_an_epoch_is_cut_off():
    assert parse_text(TORCHVISION.partition("Epoch: [0] Total")[0]).run.failure == "cut off"


def test_the_throughput_of_llm_inference_bench_counts_the_prompt_too():
    run = parse_file("alcf-llm-csv/results.csv").run
    assert (run.benchmark, run.backend, run.hardware) == ("heron-8b", "deepspeed", "Habana Gaudi2")
    assert run.params == {
        "devices": "2",
        "input_len": "100",
        "output_len": "100",
        "batch_size": "4",
        "block_size": "16",
    }
    assert values(run) == {"throughput[total]": 320, "latency": 2.5}


@pytest.mark.parametrize(("cell", "runs"), [("320.0", 1), ("32", 0)])
def test_a_last_cell_with_no_newline_is_checked_against_the_others(cell, runs):
    header = "Hardware,Num of Hardware,Framework,Model,Input Output Length,Batch Size,Latency,Throughput"
    assert len(parse_text(f"{header}\nL4,1,vLLM,heron,100,4,2.5,{cell}").runs) == runs


def test_columns_are_read_by_name_and_a_row_of_totals_is_no_run():
    rows = ["Throughput,Latency,Batch Size,Model,Framework,Num of Hardware,Hardware", "320.0,n/a,4,heron,vLLM,1,L4"]
    parsed = parse_text("\n".join([*rows, "320.0,2.5,4,,,1,Total\n"]))
    assert (parsed.run.params, values(parsed.run)) == ({"batch_size": "4", "devices": "1"}, {"throughput[total]": 320})
    assert [warning.split(":")[1] for warning in parsed.warnings] == ["2", "3"]


def test_a_table_of_first_token_times_also_has_the_time_to_the_end():
    text = "Hardware,Num of Hardware,Framework,Model,TTFT Latency,end_latency \nGaudi2,1,vLLM,heron,0.25,7.5\n"
    assert values(parse_text(text, "ttft.csv").run) == {"ttft": 0.25, "latency[end_to_end]": 7.5}


TF_END = "INFO:tensorflow:Training finished with 900 samples in 4.5 seconds, 200.0 samples/second.\n"
TF_STEP = "INFO:tensorflow:global step {}: loss = 1.5 (7.0 steps/sec)\n"


def test_the_closing_line_of_cerebras_with_tensorflow_is_enough():
    assert values(parse_text(TF_END).run) == {"throughput": 200, "time": 4.5}


def test_a_last_step_logged_after_the_closing_line_is_no_new_run():
    assert parse_text(TF_END + TF_STEP.format(30) * 2).run.failure is None
    resumed = parse_text(TF_END + TF_STEP.format(40) + TF_STEP.format(50)).runs
    assert [run.failure for run in resumed] == [None, "cut off"]


def test_a_setting_of_llm_inference_bench_may_hold_an_unquoted_comma():
    header = "Hardware,Num of Hardware,Framework,Model,Batch Size,dtype,latency,throughput\n"
    parsed = parse_text(f"{header}L4,1,vLLM,heron,2,Weight = int8, KV Cache = fp8,0.5,64.25\nL4,1\n")
    assert values(parsed.run) == {"throughput[total]": 64.25, "latency": 0.5}
    assert (parsed.run.params["dtype"], len(parsed.warnings)) == ("Weight = int8; KV Cache = fp8", 1)


def test_the_tensorrt_script_of_llm_inference_bench_has_its_own_header():
    header = "model_name,tp_size,precision,max_input_length,max_output_len,batch_size,latency,throughput\n"
    run = parse_text(f"{header}lab/heron,2,float16,30,10,4,2.0,80.0\n").run
    assert (run.benchmark, run.hardware, values(run)) == ("heron", None, {"throughput[total]": 80, "latency": 2})
    assert (run.params["devices"], run.params["input_len"], run.params["batch_size"]) == ("2", "30", "4")


def test_some_releases_of_cerebras_count_training_in_global_steps():
    assert values(parse_text(CEREBRAS.replace(", Step=", ", GlobalStep=")).run) == values(parse_text(CEREBRAS).run)


def test_a_cerebras_job_that_dies_in_the_evaluation_after_a_loop_is_failed():
    text = (
        "| Train Device=CSX, Step=5, Loss=3.5, Rate=70.00 samples/sec, GlobalRate=68.00 samples/sec\n"
        "Training completed successfully!\n"
        "| Eval Device=CSX, GlobalStep=5, Batch=2, Loss=3.5, Rate=90.00 samples/sec, GlobalRate=88.00 samples/sec\n"
        "ERROR:   Initiating shutdown sequence due to a lost link\n"
        "Processed 64 training sample(s) in 9.5 seconds.\n"
    )
    run = parse_text(text).run
    assert (run.failure, "time" in values(run)) == ("crashed: a lost link", False)


@pytest.mark.parametrize("space", [" ", "\n"])
def test_sambanova_gives_the_time_of_one_iteration_and_of_all_after_its_rate(space):
    rate = f"e2e_throughput: 80.0 samples/s, measured over 10{space}iterations. Average latency: 0.0125 s.\n"
    assert values(parse_text(f"{rate}e2e_latency: 0.125 s\n").run) == {
        "throughput": 80,
        "latency": 0.0125,
        "time": 0.125,
    }


def test_text_generation_on_sambanova_keeps_the_first_token_apart():
    run = parse_file("sambanova-generate/summary.txt").run
    assert values(run) == {"ttft": 0.5, "tpot": 0.2, "throughput": 4.3478, "throughput[decode]": 5}


def test_a_copy_of_the_metric_logger_may_have_its_own_heading():
    renamed = TORCHVISION.replace("Epoch: [", "Train: data epoch: [")
    assert values(parse_text(renamed).run) == values(parse_text(TORCHVISION).run)


def test_a_pasted_cerebras_step_may_go_on_in_the_next_line():
    wrapped = CEREBRAS.replace(", GlobalRate=", ", \n    GlobalRate=")
    assert values(parse_text(wrapped).run) == values(parse_text(CEREBRAS).run)


EVALUATION = """Test:  [ 0/20]  eta: 0:00:40  loss: 0.9 (0.9)  time: 2.0000  data: 1.5000  max mem: 300
Test:  [19/20]  eta: 0:00:00  loss: 0.8 (0.8)  time: 0.1500  data: 0.0010  max mem: 400
Test: Total time: 0:00:05 (0.2500 s / it)
* Acc@1 61.250 Acc@5 84.500 loss 0.800
"""


def test_an_evaluation_by_the_metric_logger_alone_is_a_run_that_ends_with_its_total():
    first, second = parse_text(EVALUATION + EVALUATION.partition("Test: Total")[0]).runs
    assert (first.params, first.failure, second.failure) == ({"mode": "infer"}, None, "cut off")
    assert values(first) == {
        "eval_latency": 0.15,
        "eval_latency_mean": 0.25,
        "eval_time": 5,
        "memory_peak": 400 * 2**20,
        "val_top1": 61.25,
        "val_top5": 84.5,
    }


def test_evaluations_belong_to_the_training_until_it_gives_its_time():
    trained, evaluated = parse_text(f"{TORCHVISION}{EVALUATION * 2}Training time 0:02:00\n{EVALUATION}").runs
    assert (trained.params["mode"], values(trained)["latency"], values(trained)["eval_time"]) == ("train", 0.04, 5)
    assert evaluated.params == {"mode": "infer"}


def test_evaluations_between_steps_under_an_unknown_heading_are_no_runs():
    assert not parse_text(f"Fit [1/9]  eta: 0:00:09  time: 1.0  data: 0.1\n{EVALUATION}").runs


def test_the_last_lines_of_a_torchvision_training_are_enough():
    runs = parse_text("Test:  Acc@1 61.250 Acc@5 84.500\nTraining time 1 day, 0:00:10\n" * 2).runs
    assert [values(run) for run in runs] == [{"val_top1": 61.25, "val_top5": 84.5, "time": 86410}] * 2


def test_torchvision_scores_detection_by_kind_of_iou_and_segmentation_by_its_mean():
    table = "".join(
        f"IoU metric: {kind}\n"
        f" Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = {score}\n"
        " Average Precision  (AP) @[ IoU=0.50      | area=   all | maxDets=100 ] = 0.900\n"
        for kind, score in (("bbox", 0.375), ("segm", 0.325))
    )
    found = values(parse_text(f"{TORCHVISION}{table}mean IoU: 55.5\n").run)
    assert (found["val_map"], found["val_map[segm]"], found["val_miou"]) == (0.375, 0.325, 55.5)


def test_the_metric_logger_has_no_peak_memory_without_a_gpu_and_no_top_5_for_few_classes():
    text = "Test:  [0/1]  eta: 0:00:01  time: 0.5  data: 0.1  max mem: 0\n* Acc@1 61.250 loss 0.800\n"
    assert values(parse_text(text).run) == {"eval_latency": 0.5, "val_top1": 61.25}


def test_each_table_of_llm_inference_bench_has_its_own_columns_and_power_is_in_milliwatts():
    names, row = "Hardware,Num of Hardware,Framework,Model,Batch Size", "Nvidia A100 GPU,1,vLLM,heron,4"
    first, second = f"{names},Latency,Throughput\n{row},2.5,\n\n", f"{names},avg_power,latency\n{row},250000.0,3.5\n"
    parsed = parse_text(f"{first}{second}Model Name,latency\nheron,4.5\n")
    assert [(run.line, values(run)) for run in parsed.runs] == [
        (2, {"latency": 2.5}),
        (5, {"latency": 3.5, "power": 250}),
    ]
    assert parsed.runs[1].params == {"batch_size": "4", "devices": "1"}
    assert parsed.warnings == ["run.log:6: this table lacks the columns that name a run. Kept the other tables."]


def test_text_generation_on_gaudi_gives_a_run_for_each_summary():
    text = (SAMPLES / "habana-generate/stats.txt").read_text()
    first, second = parse_text(text + text.replace("batch_size=4", "batch_size=8")).runs
    assert (first.hardware, values(first)) == ("HPU", {"throughput": 512.25, "memory_peak": 2.5 * 2**30})
    assert [str(run.params["batch_size"]) for run in (first, second)] == ["4", "8"]
