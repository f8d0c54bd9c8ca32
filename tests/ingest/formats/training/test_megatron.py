"""Megatron-LM and its forks."""

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

MEGATRON = (SAMPLES / "megatron/pretrain.log").read_text()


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


def test_a_fork_of_megatron_spaces_out_its_count_of_iterations():
    run = parse_text("iteration 9 / 9 | elapsed time per iteration(ms): 250.5 |\n").run
    assert (values(run), run.failure) == ({"latency": 0.2505}, None)


def memory(mebibytes, after=1):
    return f"[Rank 1] (after {after} iterations) memory (MB) | allocated: 1.0 | max allocated: {mebibytes}.0 |\n"


def test_memory_reported_before_a_runs_first_iteration_is_its_own_and_a_slow_ranks_stays_behind():
    whole = iterations("1/ 2", "2/ 2")
    runs = parse_text(memory(100) + whole + memory(300) + whole + whole + memory(200)).runs
    assert [values(run)["memory_peak"] / 2**20 for run in runs] == [100, 300, 200]


def test_the_first_node_of_a_deepspeed_pipeline_gives_its_own_steps_unless_the_iterations_are_there():
    start = "using world size: 16, \n---- arguments ----\n  seq_length ........ 512\n"
    steps = "".join(f"steps: {n} loss: {9 - n}.5000 iter time (s): {n}.000 samples/sec: {8 / n:.3f}\n" for n in (1, 2))
    end = "[after training is done] datetime: 2026-02-03 04:05:06\n"
    first, second = parse_text(start + steps + end + start + steps + iterations("2/ 2")).runs
    assert (first.failure, values(first)) == (None, {"loss": 7.5, "latency": 2.0, "throughput": 4.0})
    assert values(second) == {"latency": 0.25}
    assert "The last rank prints those" in parse_text(start + memory(100) + end).warnings[0]


MEGATRON_STEP = " iteration 1/ 1 | elapsed time per iteration (ms): 90.5 |\n"


def test_megatron_keeps_the_arguments_that_are_no_params():
    run = parse_text(f"  use_flash_attn ...... True\n  master_port ...... 6001\n{MEGATRON_STEP}").run
    assert run.env == {"use_flash_attn": "True", "framework": "Megatron-LM"}


def test_a_validation_loss_that_lost_its_exponent_is_left_out():
    run = parse_text(f"{MEGATRON_STEP}validation loss at iteration 1 | lm loss value: 1.250000").run
    assert "val_loss" not in values(run)
