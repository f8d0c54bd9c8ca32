"""Which vLLM and SGLang runs are the same work, the same run, or failed."""

import json

import pytest
from parsing import by_metric, parse_file, parse_text, values

RULE = "=" * 50
SAVED = {"completed": 200, "request_throughput": 2.5}


def saved(**fields):
    return parse_text(json.dumps(SAVED | fields))


def printed(before="", rows="", completed=200):
    report = f"Successful requests: {completed}\nRequest throughput (req/s): 2.50\n{rows}"
    return f"{before}\n==== Serving Benchmark Result ====\n{report}{RULE}\n"


@pytest.mark.parametrize(
    ("fields", "devices"),
    [
        ({}, None),
        ({"server_info": {"tp_size": 1}}, 1),
        ({"server_info": {"tp_size": 2, "dp_size": 4}}, 8),
        ({"server_info": {"tp_size": 4, "dp_size": 4, "enable_dp_attention": True}}, 4),
        ({"run_number": 0, "tensor-parallel-size": 2, "pipeline_parallel_size": 2, "data-parallel-size": 3}, 12),
    ],
)
def test_devices_are_the_product_of_the_parallel_sizes(fields, devices):
    assert saved(**fields).run.params.get("devices") == devices


@pytest.mark.parametrize(
    "call",
    [
        "vllm bench serve --random-range-ratio 0.5 --random-prefix-len 90 --goodput ttft:500 tpot:50 --ignore-eos",
        "Namespace(random_range_ratio=0.5, random_prefix_len=90, goodput=['tpot:50', 'ttft:500'], ignore_eos=True, "
        "request_id_prefix='bench-1f-', result_dir='out/7', run=<function cmd at 0x7f>)",
    ],
)
def test_every_setting_is_kept_but_those_of_one_call(call):
    run = parse_text(printed(call)).run
    assert run.params == {"scenario": "serve", "range_ratio": 0.5, "prefix_len": 90, "goodput": "tpot:50,ttft:500"}
    assert run.env == {"ignore_eos": "True", "requests": "~200"}


def test_the_offline_benchmark_names_its_engine_and_quantization():
    call = "vllm bench throughput --backend hf -q fp8 -tp 2"
    run = parse_text(f"{call}\nThroughput: 4.00 requests/s, 900.00 tokens/s\n").run
    assert (run.backend, run.params) == (
        "transformers",
        {"scenario": "throughput", "quantization": "fp8", "devices": 2},
    )


def test_metadata_is_work_unless_a_whole_word_says_otherwise():
    work = dict.fromkeys(("shared_prefix_len", "shape", "runtime", "timeout", "num_nodes"), "9")
    run = parse_text(json.dumps({"num_prompts": 200, **work, "git_sha": "f00d", "request_rate": "inf", **SAVED})).run
    assert (run.params, run.env) == ({"scenario": "serve", "prompts": 200, **work}, {"git_sha": "f00d"})


def test_a_lost_request_changes_neither_the_series_nor_the_workload():
    whole = saved(failed=0, total_input_tokens=40600).run
    short = saved(completed=199, failed=1, total_input_tokens=40100)
    assert (short.run.params, short.run.failure) == (whole.params, None)
    assert short.run.env == whole.env | {"failed_requests": "1"}
    assert "1 of 200 requests failed" in short.warnings[0]
    assert saved(failed=0, total_input_tokens=204800).run.env != whole.env


def test_offline_requests_of_another_length_are_another_workload():
    fields = {"num_requests": 10, "requests_per_second": 1, "tokens_per_second": 9}
    runs = [parse_text(json.dumps(fields | {"total_num_tokens": total})).run for total in (2560, 20480)]
    assert [run.env["request_tokens"] for run in runs] == ["~256", "~2048"]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(SAVED | {"failed": 3}),
        json.dumps(SAVED | {"num_prompts": 203}),
        json.dumps(SAVED | {"errors": [""] * 200 + ["timed out"] * 3}),
        printed("python -m sglang.bench_serving --num-prompts 203"),
        printed("100%|####| 203/203 [00:12<00:00,  8.00it/s]"),
    ],
)
def test_a_run_that_lost_over_one_request_in_a_hundred_is_failed(text):
    run = parse_text(text).run
    assert (run.failure, run.params["prompts"], values(run)) == (
        "3 of 203 requests failed",
        203,
        {"throughput[requests]": 2.5},
    )


def test_without_a_model_argument_the_servers_first_model_names_the_benchmark():
    assert parse_text(printed("First model name: chat, first model id: zoo/heron")).run.benchmark == "heron"


def test_a_sweep_has_no_run_for_its_warm_up_and_a_failed_one_for_a_failure():
    assert not saved(run_number=-1).runs
    overrides = {"serve_overrides": {"max-num-seqs": 8}, "bench_overrides": {"max_concurrency": 4}}
    failure = parse_text(json.dumps({"run_number": 1, "error_type": "OSError", "error": "gone", **overrides})).run
    assert failure.failure == "crashed: OSError: gone"
    assert failure.params == saved(run_number=0, max_num_seqs=8, max_concurrency=4).run.params


def test_the_console_and_the_json_give_the_same_figures_as_one_run():
    rows = (
        "Benchmark duration (s): 80.12\nMean TTFT (ms): 45.68\nMean Client Queue Time (ms): 7.00\n"
        "P99 E2EL incl. Client Queue (ms): 900.00\nRTFx (Inverse Real-Time Factor): 30.00\n"
        "SLOs (ms): ttft:500 tpot:50\nSLO attainment (%): 75.00\nTTFT SLO attainment (%): 80.00\n"
    )
    steady = f"=== Steady-State Result ===\nOutput token throughput (tok/s): 99.00\n{RULE}\n"
    console = parse_text(printed(rows=rows) + steady).run
    file = saved(
        duration=80.1234,
        mean_ttft_ms=45.6789,
        mean_client_queue_time_ms=7,
        p99_e2el_including_client_queue_ms=900,
        rtfx=30,
        goodput_slos_ms={"ttft": 500.0, "tpot": 50.0},
        slo_attainment=0.75,
        steady_state={"output_throughput": 99, "completed": 150},
    ).run
    assert values(console) == pytest.approx(values(file), rel=1e-3)
    assert len(values(file)) == 7
    assert (console.key, console.params) == (file.key, file.params)
    assert file.key not in (None, saved(duration=80.1234, mean_ttft_ms=46.1).run.key)


def test_offline_runs_are_one_with_the_json_that_they_saved(write):
    rates = {"elapsed_time": 12.3456789012, "num_requests": 9, "requests_per_second": 4, "tokens_per_second": 900.123}
    file = parse_file(write("a.json", json.dumps(rates)).resolve()).run
    console = parse_file(write("a.log", "Throughput: 4.00 requests/s, 900.12 tokens/s\n").resolve()).run
    assert console.key == file.key is not None
    latency = json.dumps({"avg_latency": 1.23456789012, "latencies": [], "percentiles": {}})
    assert parse_text("Avg latency: 1.23456789012 seconds\n").run.key == parse_text(latency).run.key is not None


def test_each_requests_latency_is_a_sample_and_a_text_model_has_no_rtfx():
    run = saved(mean_e2el_ms=1500, latencies=[1, 0, 2], rtfx=0.0).run
    assert (list(by_metric(run)["latency_mean"].samples), "rtfx" in values(run)) == ([1, 2], False)


def test_the_periodic_statistics_of_a_server_are_no_benchmark():
    line = "INFO Engine 000: Avg prompt throughput: 84.5 tokens/s, Running: 5 reqs, Waiting: 0 reqs\n"
    assert not parse_text(line * 3).runs


@pytest.mark.parametrize(
    ("path", "backend"),
    [
        ("sglang.fp8/vllm-infqps-concurrency4-wren-20260301-101500.json", "sglang"),
        ("trt.fp8/c4/result.json", "tensorrt-llm"),
        ("vllm/llama.cpp_c4.json", "llama.cpp"),
        ("sglang/vllm_c4.json", "vllm"),
        ("vllm-vs-sglang/c4.json", "vllm"),
        ("sglang/far/above/c4.json", "vllm"),
    ],
)
def test_the_path_names_the_server_that_the_client_of_vllm_drove(db, write, path, backend):
    db.ingest(write(path, json.dumps(SAVED | {"backend": "vllm", "model_id": "wren"})))
    assert {row["backend"] for row in db.export()} == {backend}


def test_the_client_of_sglang_is_believed_and_needs_no_rate_of_requests(db, write):
    fields = {"backend": "vllm", "completed": 9, "output_throughput": 50.5, "total_output_tokens_retokenized": 700}
    db.ingest(write("sglang/out.jsonl", [fields]))
    assert [(row["backend"], row["metric"], row["value"]) for row in db.export()] == [("vllm", "throughput", 50.5)]
