import json
import math

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

from perfdb.ingest.formats.nvidia.dllogger.labels import meaning_of


def stream(*records, start=1_700_000_000, elapsed=True):
    """Each record is (step, data), or a dict of its own fields."""
    lines = []
    for number, record in enumerate(records):
        fields = record if isinstance(record, dict) else {"type": "LOG", "step": record[0], "data": record[1]}
        clock = {"timestamp": f"{start + number}.5"} | ({"elapsedtime": f"{number}.5"} if elapsed else {})
        lines.append(f"DLLL {json.dumps(clock | fields)}\n")
    return "".join(lines)


def console(*bodies):
    return "".join(f"DLL 2024-05-06 07:08:09.000000 - {body}\n" for body in bodies)


TRAINING = (("PARAMETER", {"batch_size": 8}), ([0, 1], {"train_throughput": 10.0}), ([], {"train_throughput": 11.0}))


def test_the_summary_is_the_value_and_the_levels_stay_apart():
    run = parse_file("dllogger-json/raport.json").run
    found = by_metric(run)
    assert (run.benchmark, run.backend, run.status, run.time) == ("resnext101", "torch", "ok", 1710000000.25)
    assert run.params == {"mode": "train", "batch_size": 96, "precision": "amp", "devices": 2}
    assert values(run) == {
        "loss": 5.875,
        "throughput": 715.625,
        "throughput[epoch]": 815.5,
        "throughput[compute]": 723.625,
        "val_top1": 2.5,
    }
    assert list(found["throughput"].samples) == [410.5, 820.25, 810.5, 821.25]
    assert list(found["throughput"].steps) == [10, 20, 30, 40]
    assert list(found["throughput"].sample_lines) == [4, 6, 9, 11]
    assert (found["throughput"].line, found["throughput"].unit, found["val_top1"].unit) == (14, "samples/s", "%")


@pytest.mark.parametrize(
    ("label", "metric", "better"),
    [
        ("train.total_ips", "throughput", "higher"),
        ("training_sequences_per_second", "throughput", "higher"),
        ("val.compute_latency_at99", "val_latency_p99[compute]", "lower"),
        ("95%_vocoder_latency", "latency_p95[vocoder]", "lower"),
        ("batch_100_p90_latency", "latency_p90[b100]", "lower"),
        ("train_iter_time", "latency", "lower"),
        ("time_to_best_model", "time_to_best_model", "lower"),
        ("med_img/sec", "throughput_median", "higher"),
        ("RTF@100", "rtf[100]", "higher"),
        ("hr@10", "hit_rate[10]", "higher"),
        ("valid_perplexity", "val_perplexity", "lower"),
        ("sharpness", "sharpness", None),
    ],
)
def test_labels_take_shared_names(label, metric, better):
    assert (meaning_of(label).metric("train"), meaning_of(label).better) == (metric, better)


@pytest.mark.parametrize("label", ["train.lr", "loss_scaler", "best_epoch", "global_step", "kl_weight", "", "avg"])
def test_settings_and_counters_are_no_results(label):
    assert meaning_of(label) is None


def test_training_with_no_summary_is_cut_off_and_keeps_its_samples():
    run = parse_text(stream(*(([1, n, 90], {"train_frames/s": n * 10.0, "took": 0.5}) for n in (1, 2, 6)))).run
    assert run.failure == "cut off"
    assert values(run) == {"throughput": 20.0, "latency": 0.5}
    assert by_metric(run)["throughput"].unit == "frames/s"


def test_an_epochs_time_is_not_taken_for_a_batchs():
    run = parse_text(stream(([1, 1, 9], {"train_loss": 2.0, "took": 0.5}), ([], {"took": 40.0}))).run
    assert values(run) == {"loss": 2.0, "latency": 0.5, "epoch_time": 40.0}


def test_a_step_may_name_the_statistic():
    batches = [(0, {"latency": seconds}) for seconds in (0.5, 0.25)]
    rates = ("avg", {"letters/s": 7.0}), ("avg", {"samples/s": 900.0})
    run = parse_text(stream(*batches, ("avg", {"latency": 0.375}), ("99%", {"latency": 0.5}), *rates)).run
    assert (run.status, run.params["mode"]) == ("ok", "infer")
    assert values(run) == {"latency": 0.375, "latency_p99": 0.5, "throughput": 900.0, "throughput[letters]": 7.0}
    assert list(by_metric(run)["latency"].samples) == [0.5, 0.25]


def test_inference_needs_a_summary_only_if_it_declares_one():
    declared = {"type": "METADATA", "metric": "avg_latency", "metadata": {"unit": "s"}}
    assert parse_text(stream((0, {"latency": 0.5}))).run.status == "ok"
    assert parse_text(stream(declared, (0, {"latency": 0.5}))).run.failure == "cut off"


def test_appended_runs_part_where_the_elapsed_time_falls():
    mid_run = stream(*TRAINING[:2], ("PARAMETER", {"batch_size": 8}), TRAINING[2])
    runs = parse_text(
        mid_run + stream(*TRAINING[:2], start=1_700_000_100) + stream(*TRAINING, start=1_700_000_200)
    ).runs
    assert [(run.line, run.status) for run in runs] == [(1, "ok"), (5, "failed"), (7, "ok")]


def test_the_earliest_files_part_where_the_settings_come_again():
    assert [run.line for run in parse_text(stream(*TRAINING, elapsed=False) * 2).runs] == [1, 4]


def test_a_run_has_one_key_in_the_appended_file_and_in_its_own():
    second = stream(*TRAINING, start=1_700_000_100)
    first, again = parse_text(stream(*TRAINING) + second).runs
    assert first.key != again.key == parse_text(second, "nvlog.json.1").run.key


def test_runs_that_start_together_but_measure_otherwise_have_other_keys():
    other = stream(*TRAINING[:2], ([], {"train_throughput": 5.5}))
    assert parse_text(other).run.key != parse_text(stream(*TRAINING)).run.key


def test_half_a_record_costs_only_itself_even_with_the_next_run_behind_it():
    parsed = parse_text(stream(*TRAINING)[:-5] + stream(*TRAINING, start=1_700_000_100))
    assert [(run.status, values(run)["throughput"]) for run in parsed.runs] == [("failed", 10.0), ("ok", 11.0)]
    assert parsed.warnings == ["run.log:3: the record is cut off or damaged, and was passed over."]


def test_odd_values_are_read_or_left_out_one_by_one():
    losses = [1.5, None, "2.5", "1E-04 -> 2E-04", math.inf, math.nan]
    run = parse_text(stream(*(([0, n], {"loss": loss, "improved": True}) for n, loss in enumerate(losses)))).run
    (loss,) = run.results
    assert (list(loss.samples[:3]), list(loss.sample_lines)) == ([1.5, 2.5, math.inf], [1, 3, 5, 6])
    assert math.isnan(loss.value)


def test_a_list_of_timings_is_the_samples():
    data = {"inference_latencies": [0.5, 0.25, 0.75], "mean_inference_latency": 0.5, "best_inference_latency": 0.25}
    run = parse_text(stream(([], data))).run
    assert values(run) == {"latency": 0.5, "latency_best": 0.25}
    assert list(by_metric(run)["latency"].samples) == [0.5, 0.25, 0.75]


def test_a_long_stream_keeps_every_sample_at_its_line():
    steps = [([0, n], {"loss": float(n)} | ({"extra_loss": 1.0} if n % 3 else {})) for n in range(12_000)]
    loss = by_metric(parse_text(stream(*steps)).run)["loss"]
    assert list(loss.samples) == list(loss.steps) == [line - 1 for line in loss.sample_lines] == list(range(12_000))


def test_transformer_xl_counts_tokens_milliseconds_and_minutes():
    steps = [(n, {"train_time/batch": 250.0, "train_throughput": 1000.0 * n}) for n in (1, 2, 3, 4, 5)]
    settings = "PARAMETER", {"mem_len": 192, "tgt_len": 192, "fp16": True, "amp": "apex"}
    run = parse_text(stream(settings, *steps, ([], {"train_throughput": 4500.0, "train_elapsed": 2.0}))).run
    assert values(run) == {"latency": 0.25, "throughput": 4500.0, "time": 120.0}
    assert (by_metric(run)["throughput"].unit, by_metric(run)["throughput"].warmup) == ("tokens/s", 3)
    evaluated = parse_text(stream(([], {"eval_ppl": 24.0, "eval_avg_latency": 20.0, "eval_95%_latency": 25.0}))).run
    assert values(evaluated) == {"perplexity": 24.0, "latency": 0.02, "latency_p95": 0.025}


@pytest.mark.parametrize("latency", [0.04, 40.0])
def test_a_latency_with_no_unit_is_checked_against_the_throughput(latency):
    summary = [], {"eval_throughput": 200.0, "eval_latency_avg": latency}
    assert values(parse_text(stream(("PARAMETER", {"batch_size": 8}), summary)).run)["latency"] == 0.04


def test_settings_may_come_as_one_namespace():
    config = {"Config": ["Namespace(amp=False, do_train=True, fp16=True, max_seq_length=384, train_batch_size=6)"]}
    wanted = {"mode": "train", "batch_size": 6, "precision": "fp16", "seq_len": 384}
    assert parse_text(stream(("PARAMETER", config))).run.params == wanted
    assert parse_text(console(f"PARAMETER Config : {config['Config']} ")).run.params == wanted


def test_the_console_form_gives_the_best_epoch_as_ncfs_headline():
    run = parse_file("dllogger-stdout/ncf.log").run
    assert run.params == {"mode": "train", "batch_size": 65536, "precision": "fp32", "devices": 1}
    assert values(run) == {
        "throughput": 7750123.5,
        "throughput_mean": 7437561.75,
        "hit_rate[10]": 0.78125,
        "accuracy": 0.78125,
        "epoch_time": 7.25,
        "loss": 0.275,
        "time_to_target": 14.75,
    }
    assert list(by_metric(run)["throughput"].samples) == [7.125e6, 7.75e6]
    assert (by_metric(run)["loss"].unit, by_metric(run)["loss"].resolution) == ("", 1e-5)


@pytest.mark.parametrize(
    "step", ["(0, 7)", "Epoch: 0 Iteration: 7 ", "Training Epoch: 0 Training Iteration: 7 ", "Iteration: 7 ", "7.0"]
)
@pytest.mark.parametrize("summary", ["()", "Summary:", ""])
def test_every_spelling_of_a_step_is_read(step, summary):
    pairs = "val.loss : None None train.loss : {}  train.total_ips : 3.0 img/s"
    run = parse_text(console(f"{step} {pairs.format(2.5)}", f"{summary} {pairs.format(1.5)}")).run
    assert (run.status, values(run)) == ("ok", {"loss": 1.5, "throughput": 3.0})
    assert list(by_metric(run)["loss"].samples) == [2.5]


def test_names_may_hold_spaces():
    settings = "PARAMETER batch size : 48  eval batch size : 4  mode : benchmark-training  precision : amp "
    run = parse_text(console(settings, "() avg_img/sec : 90.5 images/s total time : 12.5 ")).run
    assert run.params == {"mode": "train", "batch_size": 48, "precision": "amp"}
    assert values(run) == {"throughput": 90.5, "total_time": 12.5}


def test_the_speech_models_piped_layout_is_read():
    lines = [
        f"epoch    1 | iter   {n}/9 | loss 3.50 | {n}000.25 frames/s | took 2.00 s | lrate 1e-06" for n in (1, 2, 3)
    ]
    run = parse_text(console(*lines, "           | avg train loss 3.25 | 2100.50 frames/s | took 18.00 s")).run
    assert run.status == "ok"
    assert values(run) == {"loss": 3.25, "throughput": 2100.5, "latency": 2.0, "epoch_time": 18.0}
    assert list(by_metric(run)["throughput"].samples) == [1000.25, 2000.25, 3000.25]


def test_piped_inference_keeps_its_batches_apart_from_its_averages():
    run = parse_text(console("0  | latency 0.25 s", "()  | avg latency 0.50 s", "()  | 99% latency    0.75 s")).run
    assert values(run) == {"latency": 0.5, "latency_p99": 0.75}
    assert list(by_metric(run)["latency"].samples) == [0.25]


def test_a_record_is_found_behind_a_progress_bar_and_before_another_loggers_line():
    text = "Iteration: 5%|# | 1/20 [00:01<00:19]" + console("(0, 1) loss : 2.5 INFO:tensorflow:Saving to out")
    (loss,) = parse_text(text).run.results
    assert (loss.value, loss.unit) == (2.5, "")


def test_a_number_that_the_file_ends_within_is_not_stored():
    run = parse_text(console("(0, 1) train_throughput : 120.5 ", "() train_throughput : 121.5 ")[:-5]).run
    assert (run.failure, values(run)) == ("cut off", {"throughput": 120.5})
    assert parse_text((SAMPLES / "dllogger-stdout/ncf.log").read_text().rstrip()).run.status == "ok"


def test_a_crash_fails_its_own_run_and_no_other():
    whole = (SAMPLES / "dllogger-stdout/ncf.log").read_text()
    died = "".join(whole.splitlines(keepends=True)[:3]) + "RuntimeError: CUDA out of memory.\n"
    runs = parse_text(whole + died + whole).runs
    assert [(run.failure, run.failure_line) for run in runs] == [(None, None), ("out of memory", 9), (None, None)]


def test_console_runs_with_no_settings_part_where_the_steps_start_again():
    once = console("Iteration: 1  loss : 2.0 ", "Iteration: 1  loss : 1.5 ", " loss : 1.5 ")
    assert [len(run.results[0].samples) for run in parse_text(once * 2).runs] == [2, 2]


def ssd_ranks(unit):
    ranks = (f"() avg_img/sec : {rate} {unit} med_img/sec : 101.0 {unit}" for rate in (99.0, 100.0))
    return values(parse_text(console(*ranks) + "Training performance = 202.0 FPS\n").run)


def test_ssds_rates_for_one_gpu_give_way_to_their_sum():
    assert ssd_ranks("") == {"throughput": 202, "throughput[per_gpu]": 100, "throughput_median[per_gpu]": 101}


def test_ssds_sum_is_left_out_once_each_rank_counts_every_gpu():
    assert ssd_ranks("images/s") == {"throughput": 100, "throughput_median": 101}


def test_a_running_mean_in_brackets_is_no_unit():
    line = (
        "Training Iteration: 20  eta : 0:01:00  memory : 2.0  loss : 3.5 (3.75)  time : 0.25 (0.4)  data : 0.5 (0.6) "
    )
    assert {found.metric: (found.value, found.unit) for found in parse_text(console(line)).run.results} == {
        "memory": (2 * 2**20, "B"),
        "loss": (3.5, ""),
        "latency": (0.25, "s"),
        "data_time": (0.5, "s"),
    }


def test_readings_in_ips_are_the_samples_of_a_summarys_throughput():
    text = console("(0, 1) total_ips : 40.0 ", "(0, 2) total_ips : 44.0 ", "() train_throughput : 43.0 images/s")
    (found,) = parse_text(text).run.results
    assert (found.metric, found.value, list(found.samples)) == ("throughput", 43, [40, 44])


def test_the_number_of_the_best_epoch_is_no_result():
    assert meaning_of("TOP_epoch") is None


def test_the_unets_latencies_are_milliseconds_even_with_no_batch_size():
    run = parse_text(
        console("() throughput_predict : 25.0  latency_predict_mean : 80.0  latency_predict_99 : 95.0 ")
    ).run
    assert values(run) == {"throughput": 25.0, "latency": 0.08, "latency_p99": 0.095}


@pytest.mark.parametrize(("second", "wanted"), [("07:08:11", [44.0]), ("09:30:00", [11.0, 44.0])])
def test_a_summary_repeated_much_later_is_another_run_and_no_other_rank(second, wanted):
    text = console("() train_throughput : 11.0 ") + console("() train_throughput : 44.0 ").replace("07:08:09", second)
    assert [values(run)["throughput"] for run in parse_text(text).runs] == wanted


def test_summaries_of_several_lines_gathered_from_two_runs_stay_two_runs():
    text = "".join(
        f"DLL 2024-05-06 {hour}:08:09.000000 - {body}\n"
        for hour, rate, score in (("07", 410.5, 81.5), ("09", 220.5, 82.5))
        for body in (f" training_sequences_per_second : {rate} sequences/s", f" F1 : {score} None")
    )
    expected = [{"throughput": 410.5, "f1": 81.5}, {"throughput": 220.5, "f1": 82.5}]
    assert [values(run) for run in parse_text(text).runs] == expected


def test_speech_inference_that_logs_a_loss_is_not_training():
    run = parse_text(console("() | avg latency 0.25 s", "() | avg RTF 31.5 x", "() | avg_wren_mel-loss :  1.5")).run
    assert run.params["mode"] == "infer"


@pytest.mark.parametrize(("rank", "devices"), [(-1, 1), (0, None)])
def test_the_one_gpu_of_a_rank_is_not_the_count_of_the_runs_devices(rank, devices):
    settings = "PARAMETER", {"Config": [f"Namespace(local_rank={rank}, n_gpu=1)"]}
    assert parse_text(stream(settings, *TRAINING[1:])).run.params.get("devices") == devices


def test_a_model_is_not_renamed_for_the_package_that_holds_it():
    names = (("PARAMETER", {"model_name": name}) for name in ("WaveGlow", "Tacotron2_PyT"))
    run = parse_text(stream(*names, *TRAINING[1:])).run
    assert (run.benchmark, run.backend) == ("waveglow", "torch")


def test_the_dice_score_of_a_class_is_that_of_the_last_epoch():
    epochs = ((1, 40.5), (2, 55.5), (3, 70.5))
    text = "".join(f"DLL 2024-02-03 10:00:0{n}.000001 - {n} Dice : 60.0  D1 : {score} \n" for n, score in epochs)
    found = by_metric(parse_text(text).run)["dice[d1]"]
    assert (found.value, found.better) == (70.5, "higher")
