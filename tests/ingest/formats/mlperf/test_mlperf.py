"""MLPerf: LoadGen's logs, accuracy files, submissions and results tables."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

from perfdb.terms.times import iso_time

SUMMARY = (SAMPLES / "mlperf-summary/mlperf_log_summary.txt").read_text()
DETAIL = (SAMPLES / "mlperf-detail/mlperf_log_detail.txt").read_text()
SYSTEM = (SAMPLES / "mlperf-system/rack_L40Sx4.json").read_text()
RESULT = "closed/Example/results/rack_L40Sx4/llama3_1-8b/server/performance/run_1"


def summary(scenario, body, verdict="VALID"):
    head, _, rest = body.partition("|")
    return (
        f"MLPerf Results Summary\nSUT name : S\nScenario : {scenario}\n{head}\nResult is : {verdict}\n{rest}\n"
        "Test Parameters Used\ntarget_latency (ns): 777\n"
    )


def detail(**logged):
    events = {"loadgen_version": "4.0", "result_validity": "VALID", **logged}
    return "".join(f":::MLLOG {json.dumps({'key': key, 'value': value})}\n" for key, value in events.items())


def exported(cli):
    return [json.loads(line) for line in cli("export", "--format", "jsonl").out.splitlines()]


def test_a_server_summary_gives_rates_and_token_times_but_no_settings():
    assert values(parse_text(SUMMARY).run) == {
        "throughput": 9120.55,
        "throughput[samples]": 41.27,
        "throughput[samples_scheduled]": 41.9,
        "latency_min": 0.310442871,
        "latency_max": 9.12077431,
        "latency_mean": 2.740118533,
        "latency_median": 2.511930442,
        "latency_p99.9": 8.870341226,
        "ttft_mean": 0.088120344,
        "ttft_p99": 0.240118907,
        "tpot_mean": 0.012044871,
        "tpot_median": 0.01187701,
    }


@pytest.mark.parametrize(
    ("scenario", "body", "expected"),
    [
        ("Offline", "Samples per second: 2.5e+06|Mean latency (ns) : 900", {"throughput": 2.5e6}),
        (
            "Offline",
            "Samples per second: 4\nTokens per second (inferred): 276",
            {"throughput": 4, "throughput[inferred]": 276},
        ),
        (
            "Server",
            "Scheduled samples per second : 51|Completed samples per second : 50",
            {"throughput": 50, "throughput[scheduled]": 51},
        ),
        ("Single Stream", "90th percentile latency (ns) : 3000", {"latency": 3e-6, "latency_p90": 3e-6}),
        (
            "SingleStream",
            "90.0th percentile latency (ns) : 3000|Early Stopping Result:\n"
            " * Early stopping 90.0th percentile estimate: 3100\n * Early stopping 99.0th percentile estimate: 5000",
            {"latency": 3.1e-6, "latency_p90": 3e-6, "latency_p99[early_stopping]": 5e-6},
        ),
        (
            "SingleStream",
            "90th percentile latency (ns) : 3000|TTFT Early Stopping Result:\n"
            " * Early stopping 90th percentile estimate: 200\nTPOT Early Stopping Result:\n"
            " * Early stopping 90th percentile estimate: 30",
            {"latency": 3e-6, "latency_p90": 3e-6, "ttft_p90[early_stopping]": 2e-7, "tpot_p90[early_stopping]": 3e-8},
        ),
        (
            "Multi Stream",
            "Samples per query : 96|99.00 percentile : 1\nPer-query latency:  x : 5\n"
            "99.00 percentile latency (ns) : 4000\nPer-sample latency:\n99.00 percentile latency (ns) : 3000",
            {"streams": 96, "latency_p99": 4e-6, "latency_p99[per_sample]": 3e-6},
        ),
    ],
)
def test_each_scenario_gives_its_score_the_plain_name(scenario, body, expected):
    run = parse_text(summary(scenario, body)).run
    assert values(run) == expected
    assert run.results[0].metric == next(iter(expected))


def test_the_two_multi_stream_scenarios_are_apart():
    old = parse_text(summary("Multi Stream", "Samples per query : 96")).run
    new = parse_text(summary("MultiStream", "99th percentile latency (ns) : 4000")).run
    assert (old.params["scenario"], new.params["scenario"]) == ("MultiStream-legacy", "MultiStream")


def test_an_invalid_run_is_failed_and_keeps_its_numbers():
    run = parse_text(summary("Offline", "Samples per second: 7|  Min duration satisfied : NO", "INVALID")).run
    assert (run.failure, values(run)) == ("invalid: min duration not satisfied", {"throughput": 7})


def test_a_summary_cut_in_a_number_keeps_no_part_of_it():
    run = parse_text(SUMMARY[: SUMMARY.index("9120.55") + 2]).run
    assert (run.failure, values(run)) == ("cut off", {"throughput": 41.27})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("mlperf_log_summary.txt", "\nNo warnings encountered during test.\n"),
        ("mlperf_log_detail.txt", '"pid": 7, "tid": 7, "ts": 15ns : version : .5a1\n'),
        ("mlperf_log_detail.txt", detail(effective_scenario="Offline", effective_test_mode="AccuracyOnly")),
        ("rack.json", SYSTEM),
        ("mlperf_log_accuracy.json", '[\n{ "seq_id" : 0, "qsl_idx" : 4, "data" : "00" }\n]\n'),
    ],
)
def test_files_with_no_result_are_known_and_give_no_run(name, text):
    parsed = parse_text(text, name)
    assert parsed.format.startswith("mlperf-")
    assert not parsed.runs


def test_the_detail_log_names_its_figures_as_the_summary_does():
    run = parse_text(DETAIL).run
    assert values(run) == pytest.approx(values(parse_text(SUMMARY).run), rel=1e-3)
    assert iso_time(run.time) == "2025-03-04T10:00:00.250000Z"


@pytest.mark.parametrize(
    ("scenario", "logged", "score"),
    [
        ("SingleStream", {"early_stopping_latency_ss": 3100, "early_stopping_latency_ms": 5000}, 3.1e-6),
        ("SingleStream", {"early_stopping_latency_ss": 0}, 3e-6),
        ("SingleStream", {"early_stopping_latency_ss": 200, "early_stopping_ttft_result": "x"}, 3e-6),
        ("MultiStream", {"early_stopping_latency_ms": 5000}, 5e-6),
        ("MultiStream", {"result_99.00_percentile_per_query_latency_ns": 4500}, 4.5e-6),
    ],
)
def test_a_detail_logs_stream_score_is_the_estimate_where_there_is_one(scenario, logged, score):
    latencies = {"result_90.00_percentile_latency_ns": 3000, "result_99.90_percentile_latency_ns": 9000}
    run = parse_text(detail(effective_scenario=scenario, **logged, **latencies)).run
    assert (run.failure, values(run)["latency"]) == (None, score)


def test_an_unfinished_detail_log_is_cut_off():
    assert parse_text(DETAIL[: DETAIL.index("result_max_latency")]).run.failure == "cut off"


@pytest.mark.parametrize("order", [("summary", "detail"), ("detail", "summary")])
def test_a_summary_and_its_detail_log_are_stored_once(cli, write, order):
    write(f"{RESULT}/mlperf_log_summary.txt", SUMMARY)
    write(f"{RESULT}/mlperf_log_detail.txt", DETAIL)
    for name in order:
        cli("ingest", f"{RESULT}/mlperf_log_{name}.txt")
    rows = exported(cli)
    assert len({row["run"] for row in rows}) == 1
    assert {row["metric"]: row["value"] for row in rows}["throughput[samples]"] == 41.27
    assert rows[0]["time"].startswith("2025-03-04T10:00")


def test_one_test_that_is_filed_in_several_folders_is_a_run_in_each(cli, write):
    folders = [RESULT.replace("llama3_1-8b", model) for model in ("bert-99", "bert-99.9")]
    folders.append(folders[0].replace("results", "compliance").replace("performance", "TEST01/performance"))
    for folder in folders:
        write(f"{folder}/mlperf_log_summary.txt", SUMMARY)
        write(f"{folder}/mlperf_log_detail.txt", DETAIL)
    for _ in range(2):
        cli("ingest", "closed")
        runs = {row["run"]: (row["benchmark"], row["params"].get("rerun", "")) for row in exported(cli)}
        assert sorted(runs.values()) == [("bert-99", ""), ("bert-99", "TEST01"), ("bert-99.9", "")]


def test_equal_accuracy_files_of_two_scenarios_are_two_runs(cli, write):
    for scenario in ("Offline", "Server"):
        write(f"results/rack/resnet50/{scenario}/accuracy/accuracy.txt", "accuracy=75.500%, good=151, total=200\n")
    cli("ingest", "results")
    assert sorted(row["params"]["scenario"] for row in exported(cli)) == ["Offline", "Server"]


def test_a_verdict_that_a_page_shows_in_bold_still_counts():
    assert parse_text(SUMMARY.replace("Result is : VALID", "<b>Result is : VALID</b>")).run.failure is None


def test_a_submission_names_the_model_the_system_and_the_precision(write):
    write("closed/Example/systems/rack_L40Sx4.json", SYSTEM)
    measured = "closed/Example/measurements/rack_L40Sx4/llama3_1-8b/server/rack_L40Sx4_trt.json"
    write(measured, '{"weight_data_types": "encoder:FP16,decoder:fp8"}')
    run = parse_file(write(f"{RESULT}/mlperf_log_summary.txt", SUMMARY)).run
    assert (run.benchmark, run.backend, run.hardware) == ("llama3.1-8b", "tensorrt", "NVIDIA L40S")
    assert run.params == {
        "scenario": "Server",
        "system": "Example/rack_L40Sx4",
        "division": "closed",
        "devices": 8,
        "nodes": 2,
        "precision": "fp16+fp8",
    }


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("results/4xMI300X_2xEPYC/resnet/Interactive/performance", ("resnet50", "MI300X", "Interactive", None)),
        ("results/my board/bert-99.9/offline/performance/run_1", ("bert-99.9", "my board", "Server", None)),
        ("compliance/b/rnnt/Server/TEST04-A/performance/run_1", ("rnnt", "b", "Server", "TEST04-A")),
        ("results/b/rnnt/Server/TEST01/performance/run_1", ("rnnt", "b", "Server", "TEST01")),
        ("results/b/rnnt/Server/performance/ranging", ("rnnt", "b", "Server", "ranging")),
        ("audit/b/rnnt/Server/test_4a", ("rnnt", "b", "Server", "test_4a")),
        ("documentation/b/rnnt/Server", ("rnnt", "b", "Server", "documentation")),
        ("build/sdxl/Server", ("stable-diffusion-xl", None, "Server", None)),
        ("my_model/performance/run_1", ("my_model", None, "Server", None)),
    ],
)
def test_the_folders_say_what_a_summary_does_not(folder, expected):
    run = parse_text(SUMMARY, f"{folder}/mlperf_log_summary.txt").run
    assert (run.benchmark, run.hardware, run.params["scenario"], run.params.get("rerun")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("accuracy=71.250%, good=57, total=80", {"accuracy": (71.25, "higher")}),
        ("AUC=79.500%, accuracy=96.100%, good=9", {"auc": (79.5, "higher"), "accuracy": (96.1, "higher")}),
        ("DONE (t=3.20s).\n Average Recall (AR) @[ maxDets=100 ] = 0.3\nmAP=35.125%", {"map": (35.125, "higher")}),
        ("BLEU: 22.5", {"bleu": (22.5, "higher")}),
        ('{"exact_match": 81.5, "f1": 89.25}\nDone', {"exact_match": (81.5, "higher"), "f1": (89.25, "higher")}),
        ("Word Error Rate: 6.5%, accuracy=93.5%", {"wer": (6.5, "lower"), "accuracy": (93.5, "higher")}),
        ("Accuracy: mean = 0.85500, kidney = 0.93", {"dice": (0.855, "higher")}),
        ("{'gsm8k': np.float64(70.5), 'tokens_per_sample': 140.2}", {"accuracy[gsm8k]": (70.5, "higher")}),
        (
            "Accuracy Results: {'FID_SCORE': '24.5', 'CLIP_SCORE': 30.5}",
            {"fid": (24.5, "lower"), "clip_score": (30.5, "higher")},
        ),
    ],
)
def test_accuracy_files_of_every_model(text, expected):
    run = parse_text(f"{text}\n", "accuracy.txt").run
    assert {result.metric: (result.value, result.better) for result in run.results} == expected


def test_an_audits_two_accuracies_are_apart_from_each_other():
    folder = "compliance/b/rnnt/Server/TEST01/accuracy"
    runs = [parse_text("BLEU: 20\n", f"{folder}/{name}_accuracy.txt").run for name in ("baseline", "compliance")]
    assert [run.params["rerun"] for run in runs] == ["TEST01/baseline", "TEST01/compliance"]


def test_two_systems_with_one_accelerator_are_no_repeats():
    first, second, cpu = parse_file("mlperf-results-table/summary_results.json").runs
    assert {key for key in first.params if first.params[key] != second.params[key]} == {"system"}
    assert (first.benchmark, first.backend, first.params["precision"]) == ("llama3.1-8b", "vllm", "fp8")
    assert values(second) == {"throughput": 6350, "power": 1710.2, "rouge1": 39.1}
    assert (cpu.hardware, cpu.params.keys() & {"devices", "precision"}) == ("AMD EPYC 9354", set())
    assert first.commit.name == "mlperf-v9.0"


def test_the_checkers_csv_names_the_model_that_was_used():
    board, rack = parse_file("mlperf-results-table/summary.csv").runs
    assert (board.benchmark, board.params["task"], board.hardware) == ("tinynet-96", "resnet50", "Cortex-A76")
    assert values(board) == {"latency": 0.004125, "accuracy": 61.3}
    assert (rack.params["devices"], rack.params["scenario"], rack.results[0].unit) == (8, "Server", "samples/s")


def test_a_retyped_header_reads_alike():
    header, rest = (SAMPLES / "mlperf-results-table/summary.csv").read_text().split("\n", 1)
    assert parse_text(f"{header.upper().replace('_', ' ')}\n{rest}").runs == parse_text(f"{header}\n{rest}").runs


def test_a_system_of_two_accelerators_passes_for_neither():
    table = (SAMPLES / "mlperf-results-table/summary_results.json").read_text()
    mixed = table.replace("NVIDIA L40S", "NVIDIA L40S (x2), NVIDIA L4 (x2)", 1)
    assert parse_text(mixed).runs[0].hardware == "mixed L4 + L40S"


def test_summaries_are_read_without_their_title():
    first, second = (summary("Offline", f"Samples per second: {rate}") for rate in (12.5, 14.5))
    runs = parse_text(first.partition("\n")[2] + second.partition("S\n")[2]).runs
    assert [(values(run), run.failure) for run in runs] == [({"throughput": 12.5}, None), ({"throughput": 14.5}, None)]


def test_a_single_stream_test_filed_under_multi_stream_gives_the_inferred_score():
    text = summary(
        "SingleStream", "90th percentile latency (ns) : 900| * Early stopping 99th percentile estimate: 1500"
    )
    filed = "closed/Example/results/box/resnet50/{}/performance/run_1/mlperf_log_summary.txt"
    inferred = by_metric(parse_text(text, filed.format("multistream")).run)["latency[as_multi_stream]"]
    assert (inferred.value, inferred.derived, inferred.better) == (pytest.approx(12e-6), True, "lower")
    assert "latency[as_multi_stream]" not in values(parse_text(text, filed.format("singlestream")).run)


def test_a_harness_that_names_its_scenario_adds_no_run():
    assert parse_text(f"Scenario : Server\n{SUMMARY}Scenario : Offline\n").run.failure is None


def test_a_test_on_the_cpu_is_not_filed_under_its_hosts_gpu():
    system = "desk_RTX3080x1-reference-cpu-onnxruntime-default"
    assert parse_text(SUMMARY, f"results/{system}/bert/Server/mlperf_log_summary.txt").run.hardware == "CPU"


@pytest.mark.parametrize(
    ("scenario", "expected"), [("SingleStream", {"latency": 0.012}), ("MultiStream", {"streams": 12})]
)
def test_an_early_table_has_no_units_and_a_bare_accuracy(scenario, expected):
    header = "Organization,Platform,Model,MlperfModel,Scenario,Result,Accuracy"
    run = parse_text(f"{header}\nExample,box,ssd-small,ssd-small,{scenario},12.0,22.5\n").run
    assert (run.hardware, values(run)) == ("box", {**expected, "map": 22.5})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "metric/lifetime_ne/rating: 0.85\nmetric/lifetime_gauc/rating: 0.75",
            {"normalized_entropy": 0.85, "auc": 0.75},
        ),
        ("{'Cyclist': 0.25, 'Total': 0.5}\n{'total': 90}", {"map": 0.5}),
        ("'vbench_score': 70.25\nThreshold: 69.5%", {"vbench_score": 70.25}),
    ],
)
def test_accuracy_files_of_the_newer_models(text, expected):
    assert values(parse_text(f"{text}\n", "accuracy.txt").run) == expected


def test_a_single_streams_rate_of_completed_tokens_is_apart_from_the_summarys_rate():
    logged = {"result_completed_tokens_per_second": 90, "result_qps_without_loadgen_overhead": 3}
    run = parse_text(detail(effective_scenario="SingleStream", **logged)).run
    assert values(run) == {"throughput[completed]": 90, "throughput[samples]": 3}


def test_a_quoted_summary_may_bear_remarks():
    run = parse_text(summary("Offline", "Samples per second: 7.5 # the score", "VALID  <- look here")).run
    assert (run.failure, values(run)) == (None, {"throughput": 7.5})


def test_a_constant_stream_is_a_scenario_scored_by_its_latency():
    body = "99.9th percentile latency (ns) : 4000| * Early stopping 99.9th percentile estimate: 4100"
    path = "closed/Example/results/car/ssd/ConstantStream/performance/run_1/mlperf_log_summary.txt"
    logged = {"effective_scenario": "ConstantStream", "early_stopping_latency_ss": 4100, "early_stopping_latency_ms": 9}
    for text in (summary("ConstantStream", body), detail(**logged)):
        run = parse_text(text, path).run
        assert (run.benchmark, run.params["system"], values(run)["latency"]) == ("ssd", "Example/car", 4.1e-6)


def test_a_segmentations_accuracies_are_kept_apart():
    run = parse_text("Overall Acc: 0.95\nMean Acc: 0.91\nFreqW Acc: 0.92\nMean IoU: 0.85\n", "accuracy.txt").run
    assert values(run) == {
        "accuracy": 0.95,
        "accuracy[class_mean]": 0.91,
        "accuracy[frequency_weighted]": 0.92,
        "miou": 0.85,
    }
