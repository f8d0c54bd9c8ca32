import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

SAMPLE = (SAMPLES / "perfdb-run/command.log").read_text()
ID = "00112233445566aa"


def log(output, header=None, **footer):
    def fields(given):
        return "".join(f"# {key}: {json.dumps(value)}\n" for key, value in given.items())

    header = {"benchmark": "job", "cpu": "AMD EPYC 7763", **(header or {})}
    footer = {"exit": 0, "wall_time": 2.5} | footer
    return f"# perfdb run {ID}\n{fields(header)}# output:\n{output}# perfdb end {ID}\n{fields(footer)}"


def rows(*given):
    return "".join(json.dumps({"metric": "latency", "value": 1, "unit": "s"} | row) + "\n" for row in given)


def test_the_output_is_read_by_its_own_format_and_keeps_the_lines_of_the_whole_log():
    run = parse_file("perfdb-run/command.log").run
    assert values(run) == {"throughput": 428.5, "wall_time": 3.514208, "memory_rss": 88080384}
    lines, results = ["", *SAMPLE.split("\n")], by_metric(run)
    assert [lines[number][:6] for number in results["throughput"].sample_lines] == ["step 1", "step 2", "step 3"]
    assert lines[results["wall_time"].line] == "# wall_time: 3.514208"
    assert (run.benchmark, run.params, run.commit.subject) == ("tokenise", {"batch_size": 16}, "Cache the merges")
    assert (run.failure, run.env["OMP_NUM_THREADS"]) == (None, "4")


def test_a_log_that_was_pasted_from_a_terminal_reads_the_same():
    assert values(parse_text(SAMPLE.replace("\n", "  \r\n")).run) == values(parse_text(SAMPLE).run)


def test_a_log_cut_anywhere_before_its_exit_code_gives_no_good_run():
    for end in range(SAMPLE.index("# exit: 0") + len("# exit: 0") + 1):
        parsed = parse_text(SAMPLE[:end])
        assert parsed.format != "perfdb-run" or all(run.failure for run in parsed.runs)


def test_a_footer_cut_in_a_number_loses_that_number():
    assert "memory_rss" not in values(parse_text(SAMPLE[:-4]).run)


def test_a_log_that_was_ingested_while_it_grew_is_one_run(db, write):
    db.ingest(write("a.log", SAMPLE[: SAMPLE.index("step 3")]))
    summary = db.ingest(write("a.log", SAMPLE))
    assert (summary.added, summary.updated) == (0, 1)
    assert db.ingest(write("joined.log", log("") + SAMPLE)).added == 1


def test_output_cannot_pass_for_the_footer():
    run = parse_text(log("# perfdb end ffffffffffffffff\n# exit: 0\n", exit=1, failure="crashed: exit code 1")).run
    assert run.failure == "crashed: exit code 1"


@pytest.mark.parametrize(
    ("output", "stated", "reason"),
    [
        ("Traceback (most recent call last):\nKeyError: 'x'\n", "crashed: exit code 1", "crashed: KeyError: 'x'"),
        ("torch.OutOfMemoryError: CUDA out of memory.\n", "crashed: exit code 1", "out of memory"),
        ("Traceback (most recent call last):\nKeyError: 'x'\n", "timed out after 5 s", "timed out after 5 s"),
        ("throughput: 9 samples/sec\n", "crashed: killed by SIGSEGV", "crashed: killed by SIGSEGV"),
    ],
)
def test_a_failure_takes_the_most_telling_reason(output, stated, reason):
    assert parse_text(log(output, exit=1, failure=stated)).run.failure == reason


def test_the_launch_never_merges_what_the_output_tells_apart():
    output = rows({"benchmark": "a", "batch_size": 1}, {"benchmark": "b", "batch_size": 2})
    runs = parse_text(log(output, {"params": {"batch_size": 8}})).runs
    assert [(run.benchmark, run.params["batch_size"], *values(run)) for run in runs] == [
        ("a", 1, "latency"),
        ("b", 2, "latency"),
        ("job", 8, "wall_time"),
    ]


@pytest.mark.parametrize(
    ("header", "printed", "device"),
    [
        ({}, None, "AMD EPYC 7763"),
        ({"gpus": ["NVIDIA L4"] * 2}, None, "NVIDIA L4"),
        ({"gpus": ["NVIDIA L4", "Tesla T4"]}, None, "GPU"),
        ({"gpus": ["NVIDIA L4"]}, "cpu", "AMD EPYC 7763"),
        ({"gpus": ["NVIDIA L4"], "hardware": "cpu"}, None, "AMD EPYC 7763"),
        ({"gpus": ["NVIDIA L4", "Tesla T4"], "hardware": "GPU"}, "T4", "T4"),
    ],
)
def test_the_device_is_the_one_given_else_printed_else_the_machines(header, printed, device):
    assert parse_text(log(rows({"benchmark": "a", "hardware": printed}), header)).run.hardware == device


def test_a_warning_about_the_output_names_the_line_in_the_log():
    parsed = parse_text(log(rows({"benchmark": "a"}, {"benchmark": "a", "value": "fast"})))
    assert parsed.warnings[0].startswith("run.log:6: value is 'fast'")


def test_a_build_gives_a_run_only_if_it_fails():
    assert parse_text(log("throughput: 9 samples/sec\n", {"setup": True})).runs == []
    run = parse_text(log("", {"setup": True}, exit=2, failure="crashed: exit code 2")).run
    assert (run.failure, run.results) == ("setup failed: exit code 2", ())
