"""Hugging Face's Trainer and Megatron-LM."""

import json
import math

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

CONSOLE = (SAMPLES / "hf-stdout/train.log").read_text()
STATE = (SAMPLES / "hf-trainer-state/trainer_state.json").read_text()
RESULTS = (SAMPLES / "hf-results-json/all_results.json").read_text()
MEGATRON = (SAMPLES / "megatron/pretrain.log").read_text()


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


def test_megatron_leaves_out_its_first_step_and_derives_samples_a_second():
    run = parse_file("megatron/pretrain.log").run
    assert run.params == {
        "mode": "train",
        "batch_size": "16",
        "seq_len": "512",
        "devices": "4",
        "tp": "2",
        "precision": "bf16",
    }
    found = by_metric(run)
    assert (found["latency"].value, list(found["latency"].samples)) == (0.4, [0.9, 0.4, 0.4])
    assert (found["throughput"].value, found["throughput"].derived) == (40, True)
    assert (found["memory_peak"].value, found["memory_peak[rank:0]"].value) == (750.5 * 2**20, 700.5 * 2**20)
    assert (found["loss"].value, found["val_loss"].value, found["test_loss"].value) == (8.25, 8.75, 8.625)
    assert (found["achieved_ops[per_gpu]"].value, found["latency[forward-backward]"].value) == (120.5e12, 0.38075)


def test_megatron_fails_when_stopped_early_but_not_for_errors_after_its_end():
    kill = "slurmstepd: error: *** JOB 12 ON n1 CANCELLED AT 2026-03-04T09:00:01 ***\n"
    runs = parse_text(MEGATRON.partition(" validation loss")[0] + kill + MEGATRON + kill).runs
    assert [(run.failure, len(by_metric(run)["latency"].samples)) for run in runs] == [("cancelled", 2), (None, 3)]


def test_a_fork_prints_seconds_and_its_own_rate():
    fields = "elapsed time per iteration (s): 2.50 | lm-loss: 3.5 | samples per second: 6.4"
    line = f"[default7]: iteration {{}}/10000000 | {fields} |\n"
    runs = parse_text("".join(line.format(step) for step in (7, 7, 8, 1))).runs
    assert values(runs[0]) == {"latency": 2.5, "loss": 3.5, "throughput": 6.4}
    assert [list(run.results[0].steps) for run in runs] == [[7, 8], [1]]


def test_neox_puts_its_rate_first_and_has_its_own_words_for_validation():
    run = parse_text(
        " samples/sec: 64.500 | iteration 8/ 8 | elapsed time per iteration (ms): 500.0 | lm_loss: 4.5E+00 |\n"
        " validation results at iteration 8 | lm_loss value: 4.0E+00 | lm_loss_ppl value: 5.46E+01 |\n"
    ).run
    assert values(run) == {"throughput": 64.5, "latency": 0.5, "loss": 4.5, "val_loss": 4, "val_perplexity": 54.6}


def test_a_validation_may_lack_its_closing_bar_unless_the_file_ends_there():
    text = "iteration 2/2 | elapsed time per iteration (ms): 5.0\nvalid loss at iteration 2 | lm loss PPL: 2.5E+01"
    assert values(parse_text(f"{text}\n").run)["val_perplexity"] == 25
    assert "val_perplexity" not in values(parse_text(text).run)


def iterations(*counts):
    return "".join(f" iteration {count} | elapsed time per iteration (ms): 250.0 |\n" for count in counts)


def test_a_megatron_job_that_counts_on_from_another_is_a_run_of_its_own():
    start = "[before the start of training step] datetime: 2026-02-03 04:05:06\n"
    resumed = parse_text(iterations("1/ 4", "2/ 4") + start + iterations("3/ 4", "4/ 4")).runs
    assert [run.failure for run in resumed] == ["cut off", None]
    longer = parse_text(iterations("1/ 2", "2/ 2", "10/ 30", "20/ 30")).runs
    assert [run.failure for run in longer] == [None, "cut off"]


def test_a_megatron_launch_that_never_trained_lends_no_settings_to_the_next():
    launches = "".join(f"using world size: 2, \n  seq_length ........ {length}\n" for length in (512, 64))
    assert parse_text(launches + iterations("1/ 1")).run.params["seq_len"] == "64"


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


def test_a_fork_of_megatron_joins_its_labels_with_underscores():
    fields = "elapsed_time_per_iteration_ms=500.0 | global_batch_size=  8 | lm loss=4.500000 | loss_scale=1.0"
    rates = "tokens_per_gpu_per_second_tgs=900.5 | [LM]TFLOPs=20.50 | [DS]TFLOPs=26.50"
    run = parse_text(f"[2026-03-04 09:00:00][I] iteration=   2/   2 | {fields} | {rates} |\n").run
    assert (run.failure, run.params["batch_size"]) == (None, "8")
    assert values(run) == {
        "latency": 0.5,
        "loss": 4.5,
        "throughput[per_gpu]": 900.5,
        "achieved_ops[per_gpu:lm]": 20.5e12,
        "achieved_ops[per_gpu]": 26.5e12,
        "throughput": 16,
    }


@pytest.mark.parametrize(
    ("field", "found"),
    [
        ("lm loss 4.5E+00 | loss scale 8.0 |", {"loss": 4.5}),
        ("loss: 4.5E+00 | video loss: 1.5E+00 |", {"loss": 4.5}),
        ("tokens per gpu per second(tgs): 80.5 |", {"throughput[per_gpu]": 80.5}),
        ("max_memory_allocated(GB): 1.50 |", {"memory_peak": 1.5 * 2**30}),
        ("lm loss: 1.25E+01", {"loss": 12.5}),
        ("lm loss: 1.2\n5E+01 |", {}),
        ("samples per second: 3\n1.5 |", {}),
    ],
)
def test_megatron_fields_are_read_in_any_spelling_but_never_in_part(field, found):
    run = parse_text(f" iteration 2/ 2 | elapsed time per iteration (ms): 250.0 | {field}\n").run
    assert values(run) == {"latency": 0.25, **found}


def test_megatron_of_2020_has_one_batch_size_and_its_own_words_for_validation():
    settings = "using world size: 2 and model-parallel size: 2\n  batch_size ..... 8\n  model_parallel_size .... 2\n"
    score = " validation loss at the end of training for test data | LM loss: 4.0E+00 | LM PPL: 5.46E+01\n"
    run = parse_text(settings + iterations("1/ 1") + score).run
    assert (run.params["batch_size"], run.params["tp"]) == ("8", "2")
    assert values(run) == {"latency": 0.25, "test_loss": 4, "test_perplexity": 54.6}


def test_timers_that_deepspeed_bypasses_are_no_results_but_its_operations_are():
    after = "time (ms) | forward: 0.00 | backward: 0.00\nEffective Tera Flops per GPU: 40.5 and total parameters 2 B\n"
    assert values(parse_text(iterations("1/ 1") + after).run) == {"latency": 0.25, "achieved_ops[per_gpu]": 40.5e12}


def test_a_long_megatron_log_is_known_by_its_arguments():
    chatter = "n1:7:7 [0] NCCL INFO Channel 00 connected\n" * 5000
    text = f"using world size: 2 \narguments:\n  seq_length ..... 64\n{chatter}{iterations('1/ 1')}{chatter * 4}"
    assert values(parse_text(text).run) == {"latency": 0.25}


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


def test_a_fork_of_megatron_spaces_out_its_count_of_iterations():
    run = parse_text("iteration 9 / 9 | elapsed time per iteration(ms): 250.5 |\n").run
    assert (values(run), run.failure) == ({"latency": 0.2505}, None)


def memory(mebibytes, after=1):
    return f"[Rank 1] (after {after} iterations) memory (MB) | allocated: 1.0 | max allocated: {mebibytes}.0 |\n"


def test_memory_reported_before_a_runs_first_iteration_is_its_own_and_a_slow_ranks_stays_behind():
    whole = iterations("1/ 2", "2/ 2")
    runs = parse_text(memory(100) + whole + memory(300) + whole + whole + memory(200)).runs
    assert [values(run)["memory_peak"] / 2**20 for run in runs] == [100, 300, 200]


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


def test_the_first_node_of_a_deepspeed_pipeline_gives_its_own_steps_unless_the_iterations_are_there():
    start = "using world size: 16, \n---- arguments ----\n  seq_length ........ 512\n"
    steps = "".join(f"steps: {n} loss: {9 - n}.5000 iter time (s): {n}.000 samples/sec: {8 / n:.3f}\n" for n in (1, 2))
    end = "[after training is done] datetime: 2026-02-03 04:05:06\n"
    first, second = parse_text(start + steps + end + start + steps + iterations("2/ 2")).runs
    assert (first.failure, values(first)) == (None, {"loss": 7.5, "latency": 2.0, "throughput": 4.0})
    assert values(second) == {"latency": 0.25}
    assert "The last rank prints those" in parse_text(start + memory(100) + end).warnings[0]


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


MEGATRON_STEP = " iteration 1/ 1 | elapsed time per iteration (ms): 90.5 |\n"


def test_megatron_keeps_the_arguments_that_are_no_params():
    run = parse_text(f"  use_flash_attn ...... True\n  master_port ...... 6001\n{MEGATRON_STEP}").run
    assert run.env == {"use_flash_attn": "True", "framework": "Megatron-LM"}


def test_a_validation_loss_that_lost_its_exponent_is_left_out():
    run = parse_text(f"{MEGATRON_STEP}validation loss at iteration 1 | lm loss value: 1.250000").run
    assert "val_loss" not in values(run)
