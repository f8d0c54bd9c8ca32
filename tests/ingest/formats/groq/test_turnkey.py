"""MLAgility's and TurnkeyML's console, cache and reports, and GroqFlow's state file."""

from parsing import SAMPLES, by_metric, parse_file, parse_text, values

BLOCKS = (SAMPLES / "mlagility-status/finch.log").read_text()
STATS = (SAMPLES / "turnkey-stats/turnkey_stats.yaml").read_text()
STATE = (SAMPLES / "groqflow-state/finch_state.yaml").read_text()


def figures(run):
    return [(one.metric, one.value, one.unit) for one in run.results]


def from_api(device, latency, rate):
    return (
        f"Info: Performance of build wren on {device} is:\n"
        f"\tMean Latency: {latency} milliseconds (ms)\n\tThroughput: {rate} inferences per second (IPS)\n"
    )


def test_each_benchmarked_block_is_a_run_and_its_throughput_counts_calls():
    first, second = parse_text(BLOCKS).runs
    assert (first.benchmark, first.backend, first.params) == ("finch", "onnxruntime", {"batch_size": 1, "seq_len": 64})
    assert (first.hardware, first.commit) == ("Intel(R) Xeon(R) Gold 6248 CPU @ 2.50GHz", None)
    assert (second.benchmark, second.hardware, second.params["batch_size"]) == ("finch/encoder", "NVIDIA L4", 4)
    assert figures(second) == [
        ("latency", 0.0004, "s"),
        ("throughput", 2450.5, "batches/s"),
        ("throughput", 9802, "samples/s"),
    ]


def test_a_redrawn_display_adds_no_run_but_another_command_does():
    assert len(parse_text(BLOCKS * 2).runs) == 2
    assert len(parse_text(f"{BLOCKS}Woohoo! The 'benchmark' command is complete.\n{BLOCKS}").runs) == 4


def test_a_block_that_is_cut_or_reports_an_error_is_a_failed_run():
    cut = parse_text(BLOCKS.partition("3.1\tinferences")[0]).run
    assert (cut.failure, values(cut)) == ("cut off", {"latency": 0.008125})
    broken = parse_text(BLOCKS.replace("Model successfully built!", "Build Error: export failed")).runs[-1]
    assert (broken.failure, broken.params["batch_size"], list(broken.results)) == ("Build Error: export failed", 8, [])


def test_a_block_that_lost_its_latency_keeps_its_throughput():
    assert [one.value for one in parse_text(BLOCKS.replace("8.125", "?")).runs[0].results] == [123.1, 123.1]


def test_the_apis_wording_and_a_latency_below_its_last_digit():
    run = parse_text(from_api("x86 device Intel(R) Core(TM) i5 (torch-compiled v2.1.0)", "0.000", "700100.5")).run
    assert (run.benchmark, run.hardware, run.backend) == ("wren", "Intel(R) Core(TM) i5", "torch")
    assert (run.params, run.results[0].value, run.results[0].resolution) == ({"compile": True}, 0, 1e-6)


def test_a_groqchips_mislabelled_latency_gives_way_to_its_throughput():
    latency = by_metric(parse_text(from_api("GroqChip1", "0.002", "500.0")).run)["latency"]
    assert (latency.value, latency.derived) == (0.002, True)


def test_stats_give_timed_and_failed_evaluations_but_not_builds():
    timed, killed = parse_text(STATS, "turnkey_stats.yaml").runs
    assert (timed.benchmark, timed.backend, timed.hardware) == ("finch", "tensorrt", "NVIDIA L4")
    assert [(one.value, one.line) for one in timed.results[:2]] == [(0.0008751234567891, 9), (1101.5, 11)]
    assert (killed.failure, killed.hardware) == ("killed", "AMD EPYC 7543 32-Core Processor")
    assert parse_text(STATS.replace("evaluations:", "builds:")).runs == [timed, killed]


def test_stats_of_one_evaluation_and_a_figure_that_was_cut():
    flat = "benchmark_status: successful\nmean_latency: 2.5\nmean_latency_units: milliseconds (ms)\nthroughput: 39"
    assert figures(parse_text(flat, "turnkey_stats.yaml").run) == [("latency", 0.0025, "s")]


def test_a_report_and_the_cache_it_came_from_store_one_run(db):
    timed, timed_out = parse_file("turnkey-report/2026-02-03.csv").runs
    assert (timed.results[0].value, timed_out.failure) == (0.0008751234567891, "timed out")
    db.ingest(SAMPLES / "turnkey-report", SAMPLES / "turnkey-stats")
    assert len([row for row in db.export() if row["metric"] == "latency"]) == 1


def test_mlagilitys_report_has_a_run_for_each_device_and_marks_the_estimate():
    text = (SAMPLES / "mlagility-report/2026-02-03.csv").read_text()
    assert [(run.benchmark, run.hardware, values(run)) for run in parse_text(text).runs] == [
        ("finch", "GroqChip", {"latency[estimated]": 0.000215}),
        ("finch", "GPU", {"latency": 0.000875}),
        ("finch", "CPU", {"latency": 0.008125}),
        ("wren", "CPU", {"latency": 0.00175}),
    ]
    assert len(parse_text(f"{text}Total,,,,,,,,0.215,0.875,9.875\n").runs) == 4
    cut = parse_text(text.rpartition(".")[0])
    assert (len(cut.runs), len(cut.warnings)) == (3, 1)


def test_groqflows_state_is_in_seconds_and_keeps_estimates_apart():
    run = parse_text(STATE).run
    assert values(run) == {
        "latency": 125e-6,
        "throughput": 8000,
        "latency[on_chip]": 4e-5,
        "latency[estimated]": 625e-7,
    }
    assert (run.benchmark, run.params["seq_len"], by_metric(run)["latency[on_chip]"].exact) == ("finch", 64, True)


def test_a_state_with_no_figure_is_a_run_only_if_the_build_failed():
    unmeasured = "".join(line for line in STATE.splitlines(True) if "latency" not in line and "throughput" not in line)
    assert parse_text(unmeasured).runs == []
    failed = unmeasured.replace("compiler_success: true", "compiler_success: false")
    assert parse_text(failed).run.failure == "the compiler failed"


def test_a_build_that_failed_before_its_benchmark_is_a_failed_run():
    header = "benchmark_status,build_status,device_type,model_name,runtime\n"
    rows = "not_started,timeout,x86,heron,ort\nnot_started,successful,x86,egret,ort\n"
    run = parse_text(header + rows, "2024-02-03.csv").run
    assert (run.benchmark, run.failure, run.results) == ("heron", "the build failed: timed out", [])
