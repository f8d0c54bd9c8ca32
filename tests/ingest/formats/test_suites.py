"""nccl-tests, lm-evaluation-harness and torchtitan. All figures are illustrative."""

import json

import pytest
from parsing import SAMPLES, parse_file, parse_text, values

NCCL = (SAMPLES / "nccl-tests/job.out").read_text()
EVALUATION = (SAMPLES / "lm-eval/eval.log").read_text(encoding="utf-8")


def stored_runs(cli):
    return {json.loads(row)["run"] for row in cli("export", "--format", "jsonl").out.splitlines()}


def test_nccl_gives_a_run_for_each_size_even_where_a_debug_line_parts_a_row():
    small, large, whole = parse_text(NCCL).runs
    assert (large.benchmark, large.hardware, values(small)["latency"]) == ("all_reduce", "L40S", 20.48e-6)
    assert large.params == {"size": "1048576", "precision": "fp32", "redop": "sum", "devices": 2, "nodes": 2}
    assert (values(large)["bandwidth"], values(large)["bandwidth[in_place]"]) == (8.19e9, 8.39e9)
    assert values(whole) == {"bandwidth_mean": 4.17e9}


def test_a_wrong_count_fails_every_size_of_that_test_alone():
    runs = parse_text(NCCL.replace("8.39      0", "8.39     16") + NCCL.replace("all_reduce", "reduce")).runs
    assert [(run.benchmark, run.status) for run in runs] == [("all_reduce", "failed")] * 3 + [("reduce", "ok")] * 3


def test_the_older_tables_error_is_a_rounding_error_and_no_count():
    log = "# size count type time algbw busbw error time algbw busbw error\n"
    log += " 64 16 half 9.5 0.01 0.02 2e-07 9.0 0.01 0.02 2e-07\n"
    run = parse_text(log).run
    assert (run.status, values(run)["latency"], values(run)["latency[in_place]"]) == ("ok", 9.5e-6, 9e-6)


def test_a_test_that_crashes_keeps_its_finished_sizes():
    log = NCCL.partition("     1048576 ")[0] + "node1: Test NCCL failure common.cu:401 'unhandled system error'\n"
    assert [run.status for run in parse_text(log).runs] == ["ok", "failed"]


def test_nccls_table_and_json_are_the_same_runs(cli):
    cli("ingest", SAMPLES / "nccl-tests", SAMPLES / "nccl-tests-json")
    assert len(stored_runs(cli)) == 3


def test_lm_evals_table_and_json_give_the_same_series():
    def series(run):
        return run.benchmark, run.backend, run.params, [(found.metric, found.better) for found in run.results]

    printed, saved = parse_text(EVALUATION).runs, parse_file("lm-eval-json/results_2026-03-01.json").runs
    assert list(map(series, printed)) == list(map(series, saved))
    assert printed[1].params == {"task": "quiz_waders", "shots": "5", "precision": "bfloat16"}
    assert values(printed[1]) == {"accuracy": 0.625, "exact_match[strict-match]": 0.5}
    assert (printed[2].results[0].better, saved[0].hardware) == ("lower", "NVIDIA L40S")


def test_an_evaluation_is_one_with_its_saved_copy_but_not_with_a_rerun_that_scores_the_same(cli, write):
    write("logs/eval.log", EVALUATION * 2)
    write("logs/heron/results_1.json", (SAMPLES / "lm-eval-json/results_2026-03-01.json").read_text())
    cli("ingest", "logs")
    assert len(stored_runs(cli)) == 6


def steps(*numbers):
    return "".join(f"step: {step:2}  loss: 5.0  memory:  9.50GiB(21.40%)  tps: 8,{step}00\n" for step in numbers)


def test_an_excerpt_of_torchtitan_is_ok_but_a_log_that_stops_is_cut_off():
    first, second = parse_text(steps(1, 1, 2, 1, 2, 3, 4) + steps(1, 2)).runs
    assert (list(first.results[0].samples), first.status, second.status) == ([8100, 8200, 8300, 8400], "ok", "ok")
    assert parse_text("Training starts at step 1\n" + steps(1, 2)).run.failure == "cut off"


def test_lm_eval_is_read_from_a_logger_or_a_comment_and_named_by_its_command():
    table = EVALUATION.partition("\n")[2]
    logged = parse_text(
        f"$ lm_eval --model vllm \\\n --model_args pretrained=birds/egret\nINFO [eval.py:70] {table}"
    ).runs
    commented = parse_text("".join(f"# {line}\n" for line in table.split("\n"))).runs
    assert list(map(values, logged)) == list(map(values, commented)) == list(map(values, parse_text(table).runs))
    assert (logged[0].benchmark, logged[0].backend) == ("egret", "vllm")


def test_a_second_table_of_groups_is_another_evaluation():
    groups = EVALUATION.partition("\n\n")[2]
    runs = parse_text(f"{groups}\n{groups.replace('0.6250', '0.7000')}").runs
    assert list(map(values, runs)) == [{"accuracy": 0.625}, {"accuracy": 0.7}]


def test_the_tail_of_nccls_log_is_read_without_its_header():
    tail = "".join(NCCL.splitlines(keepends=True)[-3:])
    assert [values(run).get("bandwidth") for run in parse_text(tail * 2).runs] == [8.19e9, None] * 2


def test_tables_under_two_headings_of_a_page_are_not_repeats(cli, write):
    groups = EVALUATION.partition("\n\n")[2]
    write("notes.md", f"## Base\n\n{groups}\n## Tuned\n\n```\n# a comment\n{groups.replace('0.6250', '0.7000')}```\n")
    cli("ingest", "notes.md")
    assert sorted(row["runs"] for row in json.loads(cli("list", "--format", "json").out)["rows"]) == [1, 1]


@pytest.mark.parametrize(
    "figures",
    [
        {"total_duration": 2e9, "eval_count": 90, "eval_duration": 1e9, "done": True},
        {"quiz": {"acc,none": 0.5, "acc_stderr,none": 0.01}},
        {"request_latency": {"unit": "ms", "avg": 9.5}, "request_throughput": {"unit": "requests/sec", "avg": 3.5}},
    ],
)
def test_a_users_file_that_wraps_a_tools_figures_is_left_to_the_general_reader(cli, write, figures):
    write("results.json", json.dumps({"results": [{"model": "heron", "latency_ms": 4.5, "raw": figures}]}))
    cli("ingest", "results.json")
    assert 0.0045 in [json.loads(row)["value"] for row in cli("export", "--format", "jsonl").out.splitlines()]
