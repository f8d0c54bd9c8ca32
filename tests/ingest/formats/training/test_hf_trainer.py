"""Hugging Face's Trainer: its console, its state and its result files."""

import json
import math

import pytest
from parsing import SAMPLES, by_metric, parse_text, values

CONSOLE = (SAMPLES / "hf-stdout/train.log").read_text()
STATE = (SAMPLES / "hf-trainer-state/trainer_state.json").read_text()
RESULTS = (SAMPLES / "hf-results-json/all_results.json").read_text()


def test_the_closing_dict_outranks_the_running_figures_and_the_rounded_block():
    training, evaluation = parse_text(CONSOLE).runs
    assert training.params == {"mode": "train", "batch_size": "128", "global_batch_size": "1024"}
    assert values(training) == {
        "loss": 2.5,
        "eval_loss": 3.25,
        "eval_time": 2,
        "eval_throughput": 50,
        "time": 64.1234,
        "throughput": 159.692,
        "loss_mean": 3.0123456789012,
        "train_mem_gpu_peaked_delta": 300 * 2**20,
    }
    assert values(evaluation) == {
        "eval_accuracy": 0.61,
        "eval_time": 3602.5,
        "eval_throughput": 48.25,
        "eval_perplexity": 11.5125,
    }


def test_version_5_quotes_its_numbers():
    text = "{'loss': 'nan', 'epoch': '1'}\n{'train_runtime': '1.25e+04', 'train_samples_per_second': '8.5'}\n"
    found = by_metric(parse_text(text).run)
    assert (found["time"].value, found["time"].resolution, found["throughput"].value) == (12500, 100, 8.5)
    assert math.isnan(found["loss"].value)


def test_a_notebook_prints_a_dict_one_key_a_line():
    run = parse_text("Scores\n{'epoch': 2.0,\n 'eval_loss': 0.75,\n 'eval_runtime': 12.5}\n").run
    assert (values(run), run.line, run.failure) == ({"eval_loss": 0.75, "eval_time": 12.5}, 2, None)


def test_a_score_may_have_a_dash_in_its_name():
    assert values(parse_text("{'eval_rouge-2': 14.5, 'epoch': 1.0}\n").run) == {"eval_rouge_2": 14.5}


def test_scores_that_have_no_runtime_of_their_own_go_with_the_training():
    text = json.dumps({"train_runtime": 30.5, "eval_f1": 0.75, "eval_exact_count": 41})
    assert values(parse_text(text, "all_results.json").run) == {"time": 30.5, "eval_f1": 0.75}


def test_each_node_prints_the_closing_dict_of_one_run():
    lines = [
        f"{{'train_runtime': {seconds}, 'train_samples_per_second': 2.0}}\n" for seconds in (500.25, 500.31, 620.5)
    ]
    assert [values(run)["time"] for run in parse_text("".join(lines)).runs] == [500.25, 620.5]


def test_training_that_never_closes_is_failed_and_the_next_is_its_own_run():
    crash = CONSOLE.partition("{'train_runtime': 64")[0] + "torch.OutOfMemoryError: CUDA out of memory\n"
    runs = parse_text(crash + CONSOLE).runs
    assert [run.failure for run in runs] == ["out of memory", None, None]
    assert list(by_metric(runs[0])["loss"].samples) == [3.5, 2.5]


def test_the_last_row_of_a_block_is_kept_only_when_whole():
    assert "eval_perplexity" in values(parse_text(CONSOLE[:-1]).runs[1])
    assert "eval_perplexity" not in values(parse_text(CONSOLE[:-3]).runs[1])


def test_a_block_may_have_a_loggers_prefix_and_blank_lines():
    rows = ["***** predict metrics *****", "", "predict_runtime = 0:00:04.25", "predict_rouge-l = 20.5"]
    text = "".join(f"03/04/2026 09:00:00 - INFO - __main__ -   {row}\n" if row else "\n" for row in rows)
    assert values(parse_text(text).run) == {"predict_time": 4.25, "predict_rouge_l": 20.5}


def test_the_state_gives_every_repeated_key_as_samples():
    run = parse_text(STATE).run
    found = by_metric(run)
    assert (run.failure, run.params["batch_size"]) == (None, "128")
    assert (found["eval_wer"].value, found["eval_time"].value, list(found["loss"].steps)) == (0.25, 2.5, [5, 10])
    assert (found["loss"].line, found["time"].line) == (6, 8)
    assert set(found) == {"loss", "eval_wer", "eval_time", "time", "throughput", "loss_mean"}


def test_result_files_hold_no_counts():
    training, evaluation = parse_text(RESULTS).runs
    assert set(values(training)) == {"loss_mean", "time", "throughput"}
    assert {r.metric: r.better for r in evaluation.results} == {
        "eval_loss": "lower",
        "eval_time": "lower",
        "eval_sacrebleu": "higher",
    }


def checkpoint(entries):
    state = json.loads(STATE)
    return json.dumps(state | {"log_history": state["log_history"][:entries]})


def stored_runs(db):
    return sorted({(row["run"], row["params"]["mode"], row["status"]) for row in db.export()}, key=lambda run: run[1:])


def test_a_run_that_many_files_repeat_is_stored_once(db, write):
    for split in ("train", "eval"):
        part = {key: value for key, value in json.loads(RESULTS).items() if key.startswith(split)}
        write(f"heron/{split}_results.json", json.dumps(part))
    write("heron/checkpoint-5/trainer_state.json", checkpoint(2))
    write("heron/console.log", CONSOLE.partition("***** eval")[0])
    write("heron/all_results.json", RESULTS)
    db.ingest(write("heron/trainer_state.json", STATE).parent)
    assert [run[1:] for run in stored_runs(db)] == [("infer", "ok"), ("train", "ok")]


def test_the_checkpoints_of_an_unfinished_run_are_one_failed_run(db, write):
    write("heron/checkpoint-5/trainer_state.json", checkpoint(2))
    db.ingest(write("heron/checkpoint-10/trainer_state.json", checkpoint(4)).parent.parent)
    assert [run[1:] for run in stored_runs(db)] == [("train", "failed")]
    assert max(len(row["samples"]) for row in db.export()) == 2


def test_a_block_of_metrics_may_be_pasted_as_a_comment():
    block = "# ***** eval metrics *****\n#   eval_runtime = 0:01:02.50\n#   eval_samples_per_second = 8.25\n"
    assert values(parse_text(block).run) == {"eval_time": 62.5, "eval_throughput": 8.25}


def test_the_counts_and_thresholds_of_squad_are_no_results():
    entry = {"eval_runtime": 2.5, "eval_HasAns_total": 40, "eval_best_f1_thresh": 0.0, "eval_loss_total": 1.5}
    assert set(values(parse_text(json.dumps(entry)).run)) == {"eval_time", "eval_loss_total"}


def test_a_rounded_console_is_one_run_with_the_result_file_beside_it_only_if_they_agree(db, write):
    saved = {"train_runtime": 64.1234, "train_samples_per_second": 159.692, "train_loss": 3.0123456789}
    console = "{{'train_runtime': '{}', 'train_samples_per_second': '159.7', 'train_loss': '3.012'}}\n"
    write("heron/all_results.json", json.dumps(saved))
    db.ingest(write("heron/train.log", console.format("64.12")).parent)
    assert len(stored_runs(db)) == 1
    db.ingest(write("heron/again.log", console.format("64.15")))
    assert len(stored_runs(db)) == 2


@pytest.mark.parametrize(
    "part",
    [
        {"eval_news_runtime": 2.5, "eval_news_loss": 0.75, "eval_web_runtime": 3.5},
        {"predict_runtime": 2.5, "predict_loss": 0.75, "test_mem_cpu_alloc_delta": 4096},
    ],
)
def test_a_pass_under_other_prefixes_is_stored_once_too(db, write, part):
    write("heron/part_results.json", json.dumps(part))
    db.ingest(write("heron/all_results.json", json.dumps({"train_runtime": 9.5} | part)).parent)
    assert [run[1] for run in stored_runs(db)] == ["infer", "train"]


def test_the_heading_of_a_block_may_be_in_capitals():
    assert values(parse_text("***** Eval Metrics *****\n  eval_loss = 1.25\n").run) == {"eval_loss": 1.25}


CLOSING = "{'train_runtime': 50.5, 'train_samples_per_second': 12.5, 'epoch': 2.0}\n"


def evaluation(rate, epoch=1):
    return f"{{'eval_loss': 0.5, 'eval_runtime': 2.5, 'eval_samples_per_second': {rate}, 'epoch': {epoch}}}\n"


def test_swift_adds_running_speeds_and_reserved_memory_to_each_step():
    steps = "".join(
        f"{{'loss': 1.5, 'epoch': 1.0, 'memory(GiB)': {memory}, 'train_speed(s/it)': {seconds}}}\n"
        for memory, seconds in ((3, 9.5), (4, 5.5), (4, 4.5))
    )
    found = values(parse_text(steps + CLOSING).run)
    assert (found["latency"], found["memory_reserved"], found["throughput"]) == (4.5, 4 * 2**30, 12.5)
    older = parse_text("{'loss': 1.5, 'train_speed(iter/s)': 0.25, 'epoch': 1.0}\n").run
    assert values(older)["throughput[running]"] == 0.25


@pytest.mark.parametrize(
    ("device", "total"),
    [
        ("GPU: NVIDIA L4. Max memory: 22.1 GB.", "Total batch size = 12"),
        ("NVIDIA L4. Num GPUs = 1. Max memory: 22.1 GB.", "Total batch size (3 x 4 x 1) = 12"),
    ],
)
def test_the_banner_of_unsloth_names_the_gpu_and_the_batch(device, total):
    run = parse_text(f"   \\\\   /|    {device}\nBatch size per device = 3 | Steps = 4\n{total}\n{CLOSING}").run
    assert (run.hardware, run.params) == ("NVIDIA L4", {"mode": "train", "batch_size": "3", "global_batch_size": "12"})


@pytest.mark.parametrize(
    "line",
    ["Continuing training from global step 40", "Resuming training from checkpoint with epoch 1 and global step 40"],
)
def test_resumed_training_is_other_work_than_a_whole_one(line):
    assert parse_text(f"***** Running training *****\n  {line}\n{CLOSING}").run.params["resumed_at"] == "40"


def test_evaluations_at_two_batch_sizes_are_two_runs():
    runs = parse_text(f"  Batch size = 8\n{evaluation(40)}  Batch size = 32\n{evaluation(90)}").runs
    assert [(run.params["batch_size"], values(run)["eval_throughput"]) for run in runs] == [("8", 40), ("32", 90)]


def test_an_evaluation_at_an_earlier_epoch_is_of_the_next_run():
    runs = parse_text(evaluation(40, epoch=3) + evaluation(90) + CLOSING).runs
    assert [values(run)["eval_throughput"] for run in runs] == [40, 90]


def test_a_dict_printed_one_key_a_line_may_start_within_a_line():
    text = "TrainOutput(global_step=9,\n  metrics={'train_runtime': 50.5,\n  'train_samples_per_second': 12.5})\n"
    assert values(parse_text(text).run) == {"time": 50.5, "throughput": 12.5}


@pytest.mark.parametrize("order", [1, -1])
def test_an_evaluation_keeps_the_batch_size_of_its_console_whichever_file_comes_first(db, write, order):
    entry = {"eval_loss": 0.7512345678, "eval_runtime": 2.5, "eval_samples_per_second": 16.0}
    console = f"***** Running Evaluation *****\n  Num examples = 40\n  Batch size = 8\n{entry}\n"
    for file in [write("heron/all_results.json", json.dumps(entry)), write("heron/eval.log", console)][::order]:
        db.ingest(file)
    assert [row["params"].get("batch_size") for row in db.export()] == [8, 8, 8]


def test_a_block_with_no_loss_is_one_run_with_the_file_beside_it_and_takes_its_digits(db, write):
    write("heron/all_results.json", json.dumps({"eval_runtime": 0.0063, "eval_samples_per_second": 5079.365}))
    block = "***** eval metrics *****\n  eval_runtime = 0:00:00.00\n  eval_samples_per_second = 5079.365\n"
    db.ingest(write("heron/eval.log", f"  Num examples = 32\n  Batch size = 8\n{block}").parent)
    assert sorted((row["value"], row["params"]["batch_size"]) for row in db.export()) == [(0.0063, 8), (5079.365, 8)]


@pytest.mark.parametrize(
    "text",
    [
        "{'train_runtime': 9.5, 'memory_allocated (GB)': 1.0, 'max_memory_allocated (GB)': 2.5}\n",
        "***** train metrics *****\n  max_memory_allocated (GB) = 2.5\n  train_runtime = 0:00:09.50\n",
        '{"train_runtime": 9.5, "max_memory_allocated (GB)": 2.5, "total_memory_available (GB)": 90.0}',
    ],
)
def test_the_trainer_for_gaudi_adds_its_peak_memory(text):
    assert values(parse_text(text).run) == {"time": 9.5, "memory_peak": 2.5 * 2**30}


def test_the_trainers_printed_arguments_are_kept_but_for_those_of_one_launch():
    arguments = "Parameters TrainingArguments(\ngradient_checkpointing=True,\nlogging_dir=runs/Mar04,\nfsdp=None,\n)\n"
    run = parse_text(f"{arguments}{{'train_runtime': 9.5, 'train_samples_per_second': 8.0, 'epoch': 1.0}}\n").run
    assert run.env == {"gradient_checkpointing": "True"}
