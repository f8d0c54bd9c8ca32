"""General harnesses: pytest-benchmark, Google Benchmark, hyperfine, Go and Bencher."""

import csv
import json
import re

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

HEADER = "Benchmark   Time   CPU   Iterations"


def loaded(sample):
    return json.loads((SAMPLES / sample).read_text())


def stored_runs(cli):
    return {json.loads(line)["run"] for line in cli("export", "--format", "jsonl").out.splitlines()}


def test_pytest_benchmark_gives_three_statistics_and_its_commit():
    encode, load = parse_file("pytest-benchmark/0001_main.json").runs
    assert values(encode) == {"latency": 0.004, "latency_mean": 0.005, "latency_min": 0.002}
    assert (encode.benchmark, encode.params) == (
        "tests/test_speed.py::test_encode",
        {"python": "3.12", "batch_size": "16"},
    )
    assert (list(encode.results[0].samples), encode.results[0].independent) == ([0.002, 0.004, 0.009], False)
    assert (load.commit.name, load.commit.time, load.dirty) == ("c0ffee12" * 5, 1746514800, None)
    assert load.hardware.startswith("AMD EPYC 9354")


def test_pytest_benchmark_without_a_cpu_model_keeps_machines_apart():
    report = loaded("pytest-benchmark/0001_main.json")
    del report["machine_info"]["cpu"]
    report["commit_info"] = {"id": "unversioned", "dirty": True}
    run = parse_text(json.dumps(report)).runs[1]
    assert (run.hardware, run.params["machine"], run.commit) == ("CPU", "runner-17", None)
    assert run.dirty


def test_pytest_params_that_cannot_be_read_leave_the_id_in_the_name():
    report = loaded("pytest-benchmark/0001_main.json")
    report["benchmarks"][0] |= {
        "params": {"codec": "UNSERIALIZABLE[<function f>]"},
        "extra_info": {"gpu": "NVIDIA L4", "api_token": "x", "contact": "a@example.invalid"},
    }
    run = parse_text(json.dumps(report)).runs[0]
    assert (run.benchmark, run.hardware) == ("tests/test_speed.py::test_encode[16]", "NVIDIA L4")
    assert not run.env.keys() & {"api_token", "contact"}


def test_a_pytest_session_that_is_saved_and_exported_is_stored_once(cli, write):
    report = loaded("pytest-benchmark/0001_main.json")
    write("logs/exported.json", json.dumps(report))
    write("logs/saved.json", json.dumps(report | {"datetime": "2025-05-06T08:00:01"}))
    cli("ingest", "logs")
    assert len(stored_runs(cli)) == 2


def test_hyperfine_times_are_replicates_and_a_scan_is_one_benchmark():
    one, four = parse_file("hyperfine/scan.json").runs
    assert one.benchmark == four.benchmark == "./pack --jobs {jobs} in.bin"
    wall = by_metric(four)["wall_time"]
    assert (four.params, wall.value, wall.independent) == ({"jobs": "4"}, 1, True)
    assert list(wall.samples) == [0.75, 1.375, 0.875]


@pytest.mark.parametrize(
    ("codes", "failure"),
    [
        ([0, 2], "the command exited with 2 in 1 of 2 runs"),
        ([None], "the command was killed in 1 of 1 runs"),
        ([], None),
    ],
)
def test_the_time_of_a_failed_command_is_failed(codes, failure):
    item = {"command": "true", "mean": 0, "stddev": None, "exit_codes": codes, "parameter": "5"}
    run = parse_text(json.dumps({"results": [item]})).run
    assert (run.failure, values(run), run.params) == (failure, {"wall_time": 0}, {"parameter": "5"})


def test_a_hyperfine_file_that_is_written_again_adds_only_the_new_command(cli, write):
    report = loaded("hyperfine/scan.json")
    cli("ingest", write("scan.json", json.dumps({"results": report["results"][:1]})))
    cli("ingest", write("scan.json", json.dumps(report)))
    assert len(stored_runs(cli)) == 2


def test_google_benchmark_repetitions_are_samples_and_aggregates_are_no_series():
    run = parse_file("gbench-json/scan.json").run
    assert (run.benchmark, run.params, run.hardware) == ("BM_Scan", {"rows": "64"}, "16-thread CPU 32MiB cache")
    assert values(run) == {"latency": 4e-5, "cpu_time": 3.9e-5, "throughput": 1.6e6}
    assert list(run.results[0].samples) == [4e-5, 5e-5, 3.2e-5]


def test_google_benchmark_aggregates_serve_when_they_are_all_there_is():
    rows = [{"name": f"BM_A/repeats:3/manual_time_{name}", "real_time": time} for name, time in
            (("mean", 12), ("median", 10), ("stddev", 3))]  # fmt: skip
    rows += [
        {"name": "BM_A_BigO", "real_coefficient": 2},
        {"name": "BM_B", "real_time": 0, "error_occurred": True, "error_message": "no device"},
        {"name": "BM_C", "real_time": 0, "skipped": True},
    ]
    measured, failed = parse_text(json.dumps({"context": {}, "benchmarks": rows})).runs
    assert (measured.benchmark, measured.params) == ("BM_A", {"timer": "manual"})
    assert values(measured) == {"latency": 1e-8, "latency_mean": 1.2e-8}
    assert (failed.failure, failed.results) == ("error: no device", [])


def test_the_console_table_with_spaces_in_names_and_scaled_counters():
    _, fold, failed = parse_file("gbench-console/scan.txt").runs
    assert fold.benchmark == "BM_Fold<int, 4>/8"
    assert values(fold) == {"latency": 1.25e-6, "cpu_time": 1.24e-6, "bandwidth": 2**31, "miss": 1.25e-5}
    assert by_metric(fold)["miss"].better is None
    assert failed.failure == "error: no such device"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{HEADER} hits wait (ns)\nBM_A 5 ns 4 ns 100 2k/s 3m\n", {"hits": 2000, "wait_ns": 0.003}),
        (f"{HEADER}\nBM_A 5 ns 4 ns 100 2kB/s 1M items/s\n", {"bandwidth": 2048, "throughput": 2**20}),
        (
            f"{HEADER}\nBM_A 5 ns 4 ns 100 bytes_per_second=1G/s per_item=2us label\n",
            {"bandwidth": 2**30, "per_item": 2e-6},
        ),
        (f"{HEADER}\nBM_A 5 ns 4 ns 100 hits=12", {}),
        (f"{HEADER}\nBM_A_mean 5 ns 4 ns 100\n", {}),
        (f"{HEADER}\nBM_A 5 ns 4 ns 100\nBM_A_cv 2.1 % 1.0 % 3\nBM_A_BigO 0.5 N 0.4 N\n", {}),
        ("Benchmark  Time(ns)  CPU(ns) Iterations\nBM_A  5  4  100\n", {}),
    ],
)
def test_console_tables_of_each_release(text, expected):
    assert values(parse_text(text).run) == {"latency": 5e-9, "cpu_time": 4e-9, **expected}


def test_two_console_reports_in_a_file_are_two_runs():
    runs = parse_text(f"{HEADER}\nBM_A 5 ns 4 ns 100\n{HEADER}\nBM_A 9 ns 4 ns 100\n").runs
    assert [run.results[0].value for run in runs] == [5e-9, 9e-9]


def test_the_console_and_the_json_of_one_google_benchmark_run_are_stored_once(cli):
    cli("ingest", SAMPLES / "gbench-console", SAMPLES / "gbench-json")
    assert len(stored_runs(cli)) == 3


def test_go_count_repeats_are_replicates():
    run = parse_file("go-bench/bench.txt").run
    assert (run.benchmark, run.params) == ("BenchmarkEncode", {"size": "4K", "threads": "16", "pkg": "store/codec"})
    assert values(run) == {"latency": 2.15e-6, "bandwidth": 1.90512e9, "allocated_bytes": 64, "allocations": 0}
    assert all(result.independent and len(result.samples) == 3 for result in run.results)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("pkg: a\nBenchmarkX 10 5 ns/op\npkg: b\nBenchmarkX 10 7 ns/op\n", "pkg"),
        ("BenchmarkX 10 5 ns/op\nok  \ta\t1.5s\nBenchmarkX 10 7 ns/op\nok  \tb\t1.5s\n", "pkg"),
        ("toolchain: a\nBenchmarkX 10 5 ns/op\ntoolchain: b\nBenchmarkX 10 7 ns/op\n", "toolchain"),
    ],
)
def test_one_go_name_under_two_settings_is_two_series(text, key):
    assert [(run.params[key], run.results[0].value) for run in parse_text(text).runs] == [("a", 5e-9), ("b", 7e-9)]


def test_go_units_of_the_users_own():
    run = parse_text("Unit hits/op better=higher\nBenchmarkX 10 5 ns/op 3 hits/op 40 p99-ns 2 nodes\n").run
    assert [(result.metric, result.value, result.better) for result in run.results[1:]] == [
        ("hits_per_op", 3, "higher"),
        ("p99_ns", 4e-8, "lower"),
        ("nodes", 2, None),
    ]


def test_a_go_benchmark_that_prints_or_fails():
    text = "goos: linux\nBenchmarkA\nBenchmarkA-2 \tconnecting\n  10\t 5 ns/op\n--- FAIL: BenchmarkB-2\n"
    printed, failed = parse_text(text).runs
    assert (printed.params, values(printed)) == ({"threads": "2"}, {"latency": 5e-9})
    assert (failed.benchmark, failed.status) == ("BenchmarkB", "failed")


def test_an_indented_go_block_keeps_its_cpu_but_not_what_a_benchmark_logs():
    run = parse_text(
        "  cpu: Apple M3\n  note: warm\n  BenchmarkScan/a=1,b=2-8 100 12.5 ns/op\n  ok  _/home/x/scan 1.2s\n"
    ).run
    assert (run.benchmark, run.hardware, run.env) == ("BenchmarkScan/a=1,b=2", "Apple M3", {})
    assert run.params == {"threads": "8", "pkg": "scan"}


def test_a_torn_go_line_keeps_its_whole_pairs():
    assert values(parse_text("BenchmarkX 10 5 ns/op 64 B/").run) == {"latency": 5e-9}


def test_only_benchers_built_in_measures_have_a_unit_and_a_direction():
    results = parse_file("bmf/report.json").run.results
    assert [(result.metric, result.value, result.unit, result.better) for result in results] == [
        ("latency", 1.8e-6, "s", "lower"),
        ("file_size", 4096, "B", "lower"),
        ("heap_blocks", 0, "", None),
    ]


def test_settings_in_the_shape_of_bencher_metrics_give_no_run():
    assert not parse_text('{"train": {"rate": {"value": 3, "help": "the rate"}}}').runs


def test_version_1_of_benchers_format_gives_a_run_for_each_set_of_parameters():
    entries = [{"parameters": {"size": size}, "measures": {"latency": {"value": 5.0 * size}}} for size in (2, 4)]
    runs = parse_text(json.dumps({"scan": entries}), "bmf.json").runs
    assert [(run.params, values(run)) for run in runs] == [
        ({"size": "2"}, {"latency": 1e-8}),
        ({"size": "4"}, {"latency": 2e-8}),
    ]


def test_a_go_benchmark_may_report_only_units_of_its_own():
    assert list(values(parse_text("BenchmarkLinker 1 2048 data-bytes\n").run).values()) == [2048]
    assert parse_text("BenchmarkSuite 3 12 failures were seen\n").format is None


def test_rounds_that_were_shortened_by_hand_are_no_samples():
    report = loaded("pytest-benchmark/0001_main.json")
    report["benchmarks"][0]["stats"]["data"].append("and so on")
    latency = parse_text(json.dumps(report)).runs[0].results[0]
    assert (latency.value, len(latency.samples)) == (0.004, 0)


def test_hyperfine_2_gives_the_series_of_hyperfine_1():
    def measured(seconds, code=0):
        return {"time_wall_clock": {"value": seconds}, "cpu_cycles": {"value": seconds * 1e9}, "exit_code": code}

    summary = {"time_wall_clock": {"unit": "second", "mean": 1.5, "min": 1}, "time_user": {"mean": 0.5}}
    entry = {"command": "./pack --jobs 4", "parameters": {"jobs": {"value": "4"}}, "summary": summary}
    entries = [
        entry | {"measurements": [measured(1), measured(2)], "environment": {"LEVEL": "9", "API_KEY": "x"}},
        entry | {"measurements": [measured(1, code=3)], "name": "broken"},
    ]
    good, bad = parse_text(json.dumps({"schema_version": 2, "results": entries})).runs
    assert (good.benchmark, good.params) == ("./pack --jobs {jobs}", {"jobs": "4", "LEVEL": "9"})
    assert values(good) == {"wall_time": 1.5, "wall_time_min": 1, "cpu_time[user]": 0.5, "cpu_cycles": 1.5e9}
    assert (list(good.results[0].samples), by_metric(good)["cpu_cycles"].exact) == ([1, 2], False)
    assert (bad.benchmark, bad.failure) == ("broken", "the command exited with 3 in 1 of 1 runs")


def test_google_benchmarks_csv_gives_repetitions_counters_and_errors():
    merge, failed = parse_file("gbench-csv/merge.csv").runs
    assert (merge.benchmark, merge.params, merge.hardware) == ("BM_Merge<int, 2>", {"rows": "32"}, "8-thread CPU")
    assert values(merge) == pytest.approx({"latency": 13e-6, "cpu_time": 12.75e-6, "throughput": 2.375e6, "spills": 3})
    assert failed.failure == "error: no such device"


def test_google_benchmarks_csv_is_the_same_after_a_spreadsheet_has_saved_it():
    written = (SAMPLES / "gbench-csv/merge.csv").read_text()
    rows = csv.reader(written.replace("true", "TRUE").replace("real_time", "REAL_TIME").splitlines())
    padded = ([*row, *[""] * (11 - len(row))] for row in rows)
    saved = "".join(";".join(re.sub(r"(?<=\d)\.", ",", cell) for cell in row) + "\n" for row in padded)
    before, after = (parse_text(text, "merge.csv").runs for text in (written, saved))
    assert [(run.benchmark, run.hardware, run.failure, values(run)) for run in after] == [
        (run.benchmark, run.hardware, run.failure, values(run)) for run in before
    ]


def test_an_aggregate_of_the_users_own_is_no_benchmark():
    rows = [("BM_A_mean", 3), ("BM_A_median", 3), ("BM_A_max", 3), ("BM_A_fast", 9000)]
    text = HEADER + "".join(f"\n{name} 5 ns 4 ns {count}" for name, count in rows)
    assert [run.benchmark for run in parse_text(f"{text}\n").runs] == ["BM_A", "BM_A_fast"]


def test_a_console_table_may_be_pasted_into_a_comment():
    run = parse_text(f"// Run on (4 X 2000 MHz CPU s)\n// {HEADER}\n// BM_A 5 ns 4 ns 100\n").run
    assert (run.benchmark, run.hardware) == ("BM_A", "4-thread CPU")


def google_report(*rows):
    return json.dumps({"context": {"num_cpus": 4}, "benchmarks": list(rows)}, indent=2)


def test_a_google_benchmark_that_crashed_keeps_the_rows_that_it_wrote():
    repeated = {"name": "BM_B", "run_type": "iteration", "repetitions": 3, "repetition_index": 0, "real_time": 7}
    parsed = parse_text(google_report({"name": "BM_A", "real_time": 5}, repeated).rstrip("}]\n ") + "}")
    assert [(run.benchmark, run.hardware, run.failure) for run in parsed.runs] == [
        ("BM_A", "4-thread CPU", None),
        ("BM_B", "4-thread CPU", "cut off"),
    ]
    assert parsed.warnings


def test_google_benchmark_reports_are_found_amid_other_output():
    reports = [google_report({"name": name, "real_time": 5}) for name in ("BM_A", "BM_B")]
    runs = parse_text("loading\n" + "\ndone\n".join(reports)).runs
    assert [(run.benchmark, run.line) for run in runs] == [("BM_A", 8), ("BM_B", 20)]


def test_go_events_are_read_as_the_lines_that_they_print():
    outputs = ["cpu: Apple M3\n", "BenchmarkA-2 \t", "  10\t 5 ns/op\n", "--- FAIL: BenchmarkB\n"]
    events = [{"Action": "output", "Package": "a", "Output": output} for output in outputs]
    measured, failed = parse_text("".join(json.dumps(event, separators=",:") + "\n" for event in events)).runs
    assert (values(measured), measured.hardware, measured.line) == ({"latency": 5e-9}, "Apple M3", 3)
    assert (failed.benchmark, failed.status) == ("BenchmarkB", "failed")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("BenchmarkA/n-16-2", [("BenchmarkA/n-16", "2")]),
        ("BenchmarkA/n-16 BenchmarkB", [("BenchmarkA/n-16", None), ("BenchmarkB", None)]),
        ("BenchmarkA/n-16 BenchmarkA/n-16-2", [("BenchmarkA/n-16", None), ("BenchmarkA/n-16", "2")]),
        ("BenchmarkA/n-4 BenchmarkB BenchmarkC-4", [("BenchmarkA/n", "4"), ("BenchmarkB", None), ("BenchmarkC", "4")]),
    ],
)
def test_a_number_of_a_go_names_own_is_no_count_of_threads(names, expected):
    runs = parse_text("".join(f"{name} 10 5 ns/op\n" for name in names.split())).runs
    assert [(run.benchmark, run.params.get("threads")) for run in runs] == expected


@pytest.mark.parametrize(
    "ending",
    [
        "BenchmarkB-2 \tpanic: bad index\n",
        "BenchmarkB\npanic: bad index\n",
        "panic: bad index\n\ngoroutine 7 [running]:\nexample.invalid/a.BenchmarkB(0x1?)\n",
    ],
)
def test_a_go_benchmark_that_panics_is_failed_in_its_own_series(ending):
    _, failed = parse_text(f"BenchmarkA-2 \t10\t 5 ns/op\n{ending}").runs
    assert (failed.benchmark, failed.params) == ("BenchmarkB", {"threads": "2"})
    assert failed.failure == "crashed: panic: bad index"


def test_the_parent_of_a_failed_go_benchmark_is_no_run():
    assert parse_text("goos: linux\n--- FAIL: BenchmarkA/b\n--- FAIL: BenchmarkA\n").run.benchmark == "BenchmarkA/b"


def test_what_a_go_benchmark_prints_neither_hides_nor_splits_it():
    text = "".join(f"..BenchmarkA-2 \tround: {n}\n.     10\t {n} ns/op\n" for n in (4, 6))
    run = parse_text(f"goos: linux\n{text}").run
    assert (run.params, list(run.results[0].samples)) == ({"threads": "2"}, [4e-9, 6e-9])


@pytest.mark.parametrize(
    ("unit", "expected"),
    [
        ("ns/row", (2e-9, "s", "lower")),
        ("p50_ms", (2e-3, "s", "lower")),
        ("rows-per-sec", (2, "rows/s", "higher")),
        ("depth-min", (2, "", None)),
        ("rows_s", (2, "", None)),
        ("nodes", (2, "", None)),
    ],
)
def test_a_go_unit_within_a_name(unit, expected):
    (figure,) = parse_text(f"goos: linux\ngoarch: arm64\nBenchmarkA \t  10\t 2 {unit}\n").run.results
    assert (figure.value, figure.unit, figure.better) == expected


def test_a_bencher_measure_may_name_its_statistics():
    text = json.dumps({"scan": [{"measures": {"latency": {"p99": 9.0, "value": 5.0, "upper_value": 6.0}}}]})
    assert values(parse_text(text).run) == {"latency_p99": 9e-9, "latency": 5e-9}


def test_console_rows_may_be_pasted_without_their_header():
    assert [run.benchmark for run in parse_text("BM_A 5 ns 4 ns 100\nBM_B/8 1.5 us 1.5 us 90\n").runs] == [
        "BM_A",
        "BM_B/8",
    ]


def test_a_go_benchmark_that_fails_at_one_count_of_threads_keeps_that_count():
    runs = parse_text("BenchmarkA/x-2 10 5 ns/op\nBenchmarkA/x-4 \t--- FAIL: BenchmarkA/x-4\n").runs
    assert [(run.benchmark, run.params["threads"]) for run in runs] == [("BenchmarkA/x", "2"), ("BenchmarkA/x", "4")]


@pytest.mark.parametrize("margin", ["// ", "//", "\t\t"])
def test_go_results_that_were_pasted_with_a_margin_are_read(margin):
    run = parse_text(f"{margin}cpu: Apple M2\n{margin}BenchmarkSum-8 \t 900\t 12.5 ns/op\n").run
    assert (run.benchmark, run.hardware, values(run)) == ("BenchmarkSum", "Apple M2", {"latency": 1.25e-8})


def test_a_gpu_in_google_benchmarks_context_is_the_hardware():
    text = f"Run on (8 X 3000 MHz CPU s)\ngpu_name: NVIDIA L4\n{HEADER}\nBM_search   5 ms   1 ms   90\n"
    assert parse_text(text).run.hardware == "NVIDIA L4"
