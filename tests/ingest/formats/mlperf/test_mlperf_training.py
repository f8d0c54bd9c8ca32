"""MLPerf: training logs."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

SYSTEM = (SAMPLES / "mlperf-system/rack_L40Sx4.json").read_text()
TRAINING = (SAMPLES / "mlperf-training/result_0.txt").read_text()


def event(seconds, key, value=None, **metadata):
    body = {"time_ms": 1.7e12 + seconds * 1000, "key": key, "value": value, "metadata": metadata}
    return f":::MLLOG {json.dumps(body)}\n"


def test_a_folder_that_names_a_model_says_what_a_training_evaluates():
    text = "".join(line for line in TRAINING.splitlines(True) if "submission_benchmark" not in line)
    assert by_metric(parse_text(text, "llama2_70b_lora/result_0.txt").run)["eval_loss"].better == "lower"


def test_time_to_train_lies_between_start_and_stop():
    run = parse_text(TRAINING).run
    assert values(run) == {"time_to_train": 750.25, "throughput": 21200.5, "eval_accuracy": 0.7604}
    assert by_metric(run)["time_to_train"].derived
    assert list(by_metric(run)["eval_accuracy"].steps) == [4, 8]
    assert (run.benchmark, run.hardware, run.params["batch_size"]) == ("resnet50", "H100", "2048")
    assert "example.invalid" not in repr(run)


@pytest.mark.parametrize(
    "text",
    [
        ":::MLPv0.5.0 gnmt 1540000000.250 (a.py:1) run_start\n"
        ':::MLPv0.5.0 gnmt 1540000050.0 (a.py:2) eval_accuracy: {"epoch": 1, "value": 21.5}\n'
        ':::MLPv0.5.0 gnmt 1540000090.750 (a.py:3) run_stop: {"success": true}\n',
        ':::MLL 0.0 submission_benchmark: {"value": "gnmt", "metadata": {}}\n'
        'step 3 :::MLL 1560000000.250 run_start: {"value": null, "metadata": {}}\n'
        ':::MLL 1560000050.0 eval_accuracy: {"value": 21.5, "metadata": {}} trailing\n'
        ':::MLL 1560000090.750 run_stop: {"value": null, "metadata": {"status": "success"}}\n',
    ],
)
def test_the_older_grammars(text):
    run = parse_text(text).run
    assert (run.benchmark, values(run)) == ("gnmt", {"time_to_train": 90.5, "eval_bleu": 21.5})


@pytest.mark.parametrize(
    ("benchmark_name", "value", "metadata", "expected"),
    [
        ("llama2_70b_lora", 0.9, {}, {"eval_loss": "lower"}),
        ("rnnt", 0.05, {}, {"eval_wer": "lower"}),
        ("stable_diffusion", 88, {"metric": "FID"}, {"eval_fid": "lower"}),
        (
            "maskrcnn",
            {"accuracy": {"BBOX": 0.3, "SEGM": 0.2}},
            {},
            {"eval_map[bbox]": "higher", "eval_map[segm]": "higher"},
        ),
        ("qwen_grpo", 0.5, {}, {"eval_accuracy": "higher"}),
        ("unheard_of", 0.5, {}, {"eval_accuracy": None}),
    ],
)
def test_the_meaning_of_eval_accuracy_depends_on_the_benchmark(benchmark_name, value, metadata, expected):
    text = event(0, "run_start") + event(1, "eval_accuracy", value, **metadata)
    run = parse_text(text + event(2, "submission_benchmark", benchmark_name)).run
    assert {result.metric: result.better for result in run.results} == expected


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        (event(9, "run_stop", status="aborted"), "stopped with status aborted"),
        ("", "cut off"),
        ("RuntimeError: CUDA out of memory\n", "out of memory"),
    ],
)
def test_a_training_that_does_not_succeed_has_no_time_to_train(ending, failure):
    run = parse_text(event(0, "run_start") + event(5, "eval_accuracy", 0.4) + ending).run
    assert (run.failure, values(run)) == (failure, {"eval_accuracy": 0.4})


def test_trainings_in_one_file_are_runs_of_their_own():
    again = event(0, "global_batch_size", 64) + event(1, "run_start") + event(4, "run_stop", status="success")
    first, second = parse_text(TRAINING + again).runs
    assert first == parse_text(TRAINING).run
    assert (second.benchmark, second.params["batch_size"], values(second)) == ("resnet50", "64", {"time_to_train": 3})


def test_a_training_takes_its_hardware_from_the_system_file(write):
    write("Example/systems/rack.json", SYSTEM)
    run = parse_file(write("Example/results/rack/resnet/result_0.txt", TRAINING)).run
    assert (run.hardware, run.params["system"], run.params["devices"]) == ("NVIDIA L40S", "Example/rack", 8)


def test_a_training_log_may_describe_its_own_system():
    fields = {"accelerator_model_name": "MI325X-NPS1-SPX-900W", "accelerators_per_node": "4", "number_of_nodes": "3"}
    run = parse_text(f":::SYSJSON {json.dumps(fields)}\n{event(0, 'run_start')}").run
    assert (run.hardware, run.params["devices"]) == ("MI325X", 12)


@pytest.mark.parametrize(
    ("logged", "failure"),
    [
        (['eval_accuracy: {"value": 0.751}'], None),
        (['eval_accuracy: {"value": 0.702}'], "stopped short of its target quality"),
        (['eval_accuracy: {"value": 0.702}', "eval_target: 0.7"], None),
        ([], "run_stop does not say that it succeeded"),
    ],
)
def test_a_bare_stop_of_the_first_round_succeeds_by_its_quality(logged, failure):
    lines = enumerate(["run_start", *logged, "run_stop"])
    run = parse_text("".join(f":::MLPv0.5.0 resnet 154000000{at}.0 (a.py:1) {text}\n" for at, text in lines)).run
    assert run.failure == failure
    assert ("time_to_train" in values(run)) == ("short" not in str(failure))


def test_a_training_is_found_amid_a_launchers_chatter():
    chatter = "worker is still loading its shard\n" * 7000
    assert parse_text(chatter + TRAINING + chatter * 5, "results/rack/resnet/result_0.txt").run.failure is None


def test_an_hpc_runs_folders_keep_its_kinds_apart():
    run = parse_text(TRAINING, "results/rack/weak/resnet/pruned_results/result_7.txt").run
    assert (run.params["scaling"], run.params["rerun"]) == ("weak", "pruned_results")
    assert run.params["system"].endswith("rack")


def test_events_may_hold_pythons_dicts():
    stop = """:::MLL 1560000012.5 run_stop: {"value": None, "metadata": {'file': "it's.py", 'status': 'success'}}\n"""
    run = parse_text(f':::MLL 1560000010.0 run_start: {{"value": null}}\n{stop}').run
    assert (run.failure, values(run)) == (None, {"time_to_train": 2.5})


@pytest.mark.parametrize(
    ("stopped_at", "expected"),
    [(91, {"time_to_train": 60.5, "time_to_train[with_evaluation]": 91}), (61, {"time_to_train": 61})],
)
def test_minigos_later_evaluation_is_no_part_of_its_time_to_train(stopped_at, expected):
    ending = event(90, "eval_result", timestamp=60.5) + event(stopped_at, "run_stop", status="success")
    assert values(parse_text(event(0, "run_start") + ending).run) == expected
