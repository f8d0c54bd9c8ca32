"""AIPerf, GenAI-Perf, GuideLLM, trtllm-bench, perf_analyzer and SGLang. All figures are illustrative."""

import json
import textwrap

import pytest
from parsing import SAMPLES, parse_file, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


AIPERF, TRTLLM = sample("aiperf/console.txt"), sample("trtllm-bench/throughput.txt")
ERRORS = "┃ Code ┃ Type ┃ Message ┃ Count ┃\n│  500 │ Oops │         │ {} │\n"


def test_aiperf_takes_vllms_names_and_its_work_from_the_wrapped_command_below():
    run = parse_text(AIPERF).run
    assert (run.benchmark, run.params) == ("heron-8b", {"scenario": "serve", "concurrency": 4, "input_len": 512})
    wanted = {"ttft_p99": 0.14, "tpot_mean": 0.01525, "throughput": 243.2, "throughput_mean[per_user]": 65.5}
    assert wanted.items() <= values(run).items()


@pytest.mark.parametrize(("lost", "status"), [(2, "ok"), (3, "failed")])
def test_errors_above_a_table_fail_only_its_run_and_only_past_one_in_a_hundred(lost, status):
    assert [run.status for run in parse_text(AIPERF + ERRORS.format(lost) + AIPERF).runs] == ["ok", status]


def test_a_figure_that_the_terminal_cut_is_left_out():
    parsed = parse_text(AIPERF.replace("1,020.25", "1,0…"))
    assert "latency_mean" not in values(parsed.run)
    assert "too narrow" in parsed.warnings[0]


def test_genai_perf_of_2024_times_in_nanoseconds_and_prints_its_rates_below():
    log = (
        "genai-perf profile \\\n -m heron --service-kind triton --backend vllm \\\n --concurrency 2\n"
        "┃ Statistic ┃ avg ┃ min ┃ max ┃ p99 ┃\n"
        "│ Request latency (ns) │ 8,500,000 │ 8,000,000 │ 9,000,000 │ 8,900,000 │\n"
        "Output token throughput (per sec): 460.25\n"
    )
    run = parse_text(log).run
    assert (run.benchmark, run.backend, run.params["concurrency"]) == ("heron", "vllm", 2)
    assert (values(run)["latency_mean"], values(run)["throughput"]) == (0.0085, 460.25)


def test_a_cancelled_profile_is_failed():
    saved = json.loads(sample("aiperf-json/profile_export_aiperf.json")) | {"was_cancelled": True}
    assert parse_text(json.dumps(saved)).run.failure == "cancelled"


@pytest.mark.parametrize("width", [200, 60])
def test_a_guidellm_sweep_is_named_by_its_steps_and_its_latency_is_in_seconds(width):
    lines = sample("guidellm/older.txt").split("\n")
    runs = parse_text("\n".join(part for line in lines for part in textwrap.wrap(line, width) or [""])).runs
    work = {"scenario": "serve", "strategy": "constant", "input_len": 512, "output_len": 64, "sweep_step": 1}
    assert (len(runs), runs[2].benchmark, runs[2].params) == (3, "heron-8b", work)
    assert {"throughput": 281.6, "latency_p99": 1.6, "ttft_mean": 0.0615}.items() <= values(runs[2]).items()


@pytest.mark.parametrize("file", ["guidellm/newer.txt", "guidellm-csv/benchmarks.csv", "guidellm-json/benchmarks.json"])
def test_each_output_of_guidellm_gives_the_printed_rate(file):
    run = parse_file(file).run
    assert (values(run)["throughput"], run.params["concurrency"], run.status) == (245.5, 4, "ok")


def test_guidellm_fails_a_load_with_errors():
    assert (
        parse_text(sample("guidellm/newer.txt").replace("| 0   |", "| 9   |")).run.failure == "9 of 209 requests failed"
    )


def test_trtllm_bench_keeps_loads_apart_without_making_a_measurement_a_param():
    first, again, other = parse_text(
        TRTLLM + TRTLLM.replace("15.3125", "15.9") + TRTLLM.replace("15.3125", "61.2")
    ).runs
    work = {"prompts": 200, "input_len": 512, "output_len": 64, "devices": 4, "pp": 2, "precision": "bfloat16"}
    assert first.params == work
    assert first.env == again.env != other.env
    assert {"throughput": 1280, "throughput[total]": 11520, "ttft_p99": 0.14}.items() <= values(first).items()


def test_the_total_of_trtllms_older_latency_report_counts_only_generated_tokens():
    log = "= THROUGHPUT OVERVIEW\nRequest Throughput (req/sec): 0.5\nTotal Token Throughput (tokens/sec): 32.0\n"
    assert values(parse_text(f"{log}= LATENCY OVERVIEW\nTotal Latency (ms): 2000.0\n").run)["throughput"] == 32


PERF_ANALYZER = """Request concurrency: 1
  Client:
    Throughput: 812.5 infer/sec
    p50 latency: 4900 usec
    p90 latency: 5050 usec
    p99 latency: 5400 usec
Inferences/Second vs. Client Average Batch Latency
Concurrency: 1, throughput: 812.5 infer/sec, latency 4920 usec
"""
SGLANG_OFFLINE = """====== Offline Throughput Benchmark Result =======
Successful requests:                     10
Benchmark duration (s):                  2.50
Request throughput (req/s):              4.00
Output token throughput (tok/s):         256.00
==================================================
"""
COPIES = {
    "aiperf": [
        AIPERF,
        *map(sample, ["aiperf-csv/profile_export_aiperf.csv", "aiperf-json/profile_export_aiperf.json"]),
    ],
    "guidellm": list(
        map(sample, ["guidellm/newer.txt", "guidellm-csv/benchmarks.csv", "guidellm-json/benchmarks.json"])
    ),
    "trtllm-bench": [TRTLLM, sample("trtllm-bench/report.json")],
    "perf_analyzer": [
        PERF_ANALYZER,
        "Concurrency,Inferences/Second,Client Send,p50 latency,p90 latency,p99 latency\n1,812.5,25,4900,5050,5400\n",
    ],
    "sglang": [
        SGLANG_OFFLINE,
        '{"backend": "engine", "successful_requests": 10, "total_latency": 2.5001, "request_throughput": 3.9998, '
        '"output_throughput": 255.999}\n',
    ],
}


@pytest.mark.parametrize("tool", COPIES)
def test_a_run_that_is_printed_and_saved_is_one_run(cli, write, tool):
    for number, text in enumerate(COPIES[tool]):
        write(f"logs/{number}.out", text)
    assert "no result" not in cli("ingest", "logs").out
    assert len({json.loads(row)["run"] for row in cli("export", "--format", "jsonl").out.splitlines()}) == 1
