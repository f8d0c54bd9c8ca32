"""The report files of OpenVINO's benchmark_app."""

import json

import pytest
from parsing import SAMPLES, parse_text, values

REPORT = (SAMPLES / "openvino-report/benchmark_report.csv").read_text()
CONSOLE = (SAMPLES / "openvino/current.txt").read_text().partition("\n")[2]
STORED = "[ INFO ] Statistics report is stored to out/benchmark_report.csv\n[ INFO ] Duration: 9000.03 ms\n"


def test_a_report_names_its_figures_as_the_console_does():
    run = parse_text(REPORT).run
    assert (run.benchmark, run.hardware, run.failure) == ("heron", "GPU", None)
    assert run.params == {"batch_size": "2", "weights": "fp16-int8", "concurrency": "4", "device_index": "1"}
    assert values(run) == {
        "load_time": 0.0125,
        "compile_time": 0.84,
        "latency[first]": 0.0031,
        "latency": 0.00081,
        "latency_mean": 0.00082,
        "throughput": 9777.75,
    }


def test_the_cpp_build_closes_each_cell_and_has_its_own_labels():
    report = REPORT.replace("\n-", "\n").replace("\nlatency", "\nMedian latency").replace("9777.75", "9777.745185")
    run, same = parse_text(report.replace("\n", ";\n")).run, parse_text(REPORT).run
    assert (run.key, run.params, values(run)["latency"]) == (same.key, same.params, 0.00081)


@pytest.mark.parametrize(
    "figures", [{"latency (90 percentile) (ms)": "2.50"}, {"latency_median": 2.5, "percentile_boundary": 90}]
)
def test_a_chosen_percentile_is_no_median(figures):
    report = {"cmd_options": {"m": "heron.xml"}, "execution_results": figures | {"throughput": 410.5}}
    assert values(parse_text(json.dumps(report)).run) == {"latency_p90": 0.0025, "throughput": 410.5}


def test_a_report_of_an_error_or_one_that_ends_within_its_rate_is_failed():
    start = REPORT.partition("first inference")[0]
    assert parse_text(f"{start}error;no such device\n").run.failure == "crashed: no such device"
    assert parse_text(REPORT.rstrip()[:-4]).run.failure == "cut off"


@pytest.mark.parametrize("order", [1, -1])
def test_a_test_is_stored_once_beside_its_console_which_learns_the_model(db, write, order):
    console = CONSOLE.replace("[ INFO ] Count", f"{STORED}[ INFO ] Count")
    for file in [write("out/benchmark_report.csv", REPORT), write("out/console.log", console)][::order]:
        db.ingest(file)
    ((_, benchmark, precision),) = {(row["run"], row["benchmark"], row["params"]["precision"]) for row in db.export()}
    assert (benchmark, precision) == ("heron", "fp16")


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_report_that_a_spreadsheet_saved_reads_the_same(separator):
    lines = (separator.join(f'"{cell}"' for cell in line.split(";")) for line in REPORT.splitlines())
    saved, run = parse_text(f"sep={separator}\n" + "\n".join(lines) + "\n").run, parse_text(REPORT).run
    assert (saved.params, values(saved), saved.failure) == (run.params, values(run), None)
