"""What vLLM's and SGLang's benchmarks print and save."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


SERVE = sample("vllm-text/serve.txt")


def test_vllm_serve_takes_its_work_from_the_command_above():
    run = parse_text(SERVE).run
    assert (run.benchmark, run.backend, run.failure) == ("heron-8b", "vllm", None)
    assert run.params == {"scenario": "serve", "input_len": 512, "output_len": 64, "request_rate": 4}
    assert values(run) == {
        "throughput[requests]": 3.8,
        "throughput": 243.2,
        "throughput[total]": 2185,
        "ttft_mean": 0.0615,
        "ttft_p99.9": 0.14,
        "tpot_median": 0.01225,
        "itl_p99": 0.03075,
        "latency_mean": 0.83,
    }


def test_vllm_serve_is_found_inside_a_json_string():
    assert values(parse_text(json.dumps({"ok": True, "output": SERVE}, indent=1)).run) == values(parse_text(SERVE).run)


def test_sglang_prints_the_same_banner_and_inherits_nothing_from_the_report_before():
    block = "Backend: sglang\nSuccessful requests: 5\nMean E2E Latency (ms): 90.00\n" + "=" * 50
    run = parse_text(f"{SERVE}==== Serving Benchmark Result ====\n{block}\n").runs[1]
    assert (run.benchmark, run.backend, values(run)) == ("", "sglang", {"latency_mean": 0.09})


def test_a_vllm_report_with_no_request_completed_is_a_failure_and_no_zero():
    zeros = {"completed": 0, "request_throughput": 0.0, "mean_ttft_ms": 0.0}
    for text in (json.dumps(zeros), SERVE.replace("  40\n", "  0\n")):
        run = parse_text(text).run
        assert (run.failure, run.results) == ("no request succeeded", ())


def test_a_vllm_report_that_ends_within_a_number_is_cut_off_without_it():
    run = parse_text(SERVE.partition("3.20")[0]).run
    assert (run.failure, values(run)) == ("cut off", {"throughput[requests]": 3.8})


def test_vllm_serve_of_early_2024_has_no_banner_and_its_units_follow_the_values():
    report = (
        "Successful requests: 20\nBenchmark duration: 8.000000 s\nRequest throughput: 2.50 requests/s\n"
        "Output token throughput: 310.00 tokens/s\nMean TTFT: 45.00 ms\n"
    )
    whole, cut = parse_text(f"{report}P99 TPOT: 9.50 ms\n{report}P99 TPOT: 9.5").runs
    assert (whole.failure, cut.failure) == (None, "cut off")
    assert values(cut) == {"throughput[requests]": 2.5, "throughput": 310, "ttft_mean": 0.045}
    assert values(whole) == {**values(cut), "tpot_p99": 0.0095}


def test_vllm_serve_of_2023_gives_mean_latencies_in_seconds():
    run = parse_text(
        "Total time: 40.00 s\nThroughput: 2.50 requests/s\nAverage latency: 6.25 s\n"
        "Average latency per token: 0.01 s\nAverage latency per output token: 0.05 s\n"
    ).run
    assert run.failure is None
    assert values(run) == {
        "throughput[requests]": 2.5,
        "latency_mean": 6.25,
        "latency_mean[per_token]": 0.01,
        "latency_mean[per_output_token]": 0.05,
    }


def test_vllm_latencies_that_were_joined_into_one_line_are_all_read():
    run = parse_text("Avg latency: 2.5 seconds 90% percentile latency: 2.75 seconds\n").run
    assert values(run) == {"latency": 2.5, "latency_p90": 2.75}


def test_only_generated_tokens_are_the_plain_throughput_of_vllm():
    latency, new, old = parse_file("vllm-text/offline.txt").runs
    assert values(latency) == {"latency": 0.5125, "latency_median": 0.51, "latency_p99": 0.56}
    assert (latency.params["batch_size"], latency.params["devices"], latency.params["precision"]) == (8, 2, "bf16")
    assert values(new) == {"throughput[requests]": 5.5, "throughput[total]": 1408, "throughput": 704}
    assert values(old) == {"throughput[requests]": 4, "throughput[total]": 1024}


def test_vllm_metadata_tells_runs_apart_and_details_are_samples_in_seconds():
    run = parse_file("vllm-json/serve.json").run
    assert (run.backend, run.hardware, run.params["chunk"], run.env["engine_version"]) == (
        "sglang",
        "L40S",
        "512",
        "0.5",
    )
    assert "someone" not in repr(run)
    ttft, itl = by_metric(run)["ttft_mean"], by_metric(run)["itl_mean"]
    assert (ttft.value, list(ttft.samples), len(itl.samples), run.time) == (0.06, [0.05, 0.07], 4, 1772614800)


def test_vllm_latency_needs_all_its_keys_and_its_pytorch_copy_is_passed_over():
    text = sample("vllm-json/latency.json")
    assert values(parse_text(text).run) == {"latency": 1.5, "latency_median": 1.5, "latency_p99": 1.745}
    assert parse_text(text, "out.pytorch.json").format != "vllm-json"
    assert parse_text('{"avg_latency": 1.5}').format != "vllm-json"


def test_the_offline_benchmark_of_sglang_is_no_serving():
    rows = "Backend: engine\nSuccessful requests: 5\nOutput token throughput (tok/s): 80.25\n" + "=" * 50
    call = "python -m sglang.bench_offline_throughput --model-path lab/heron --tp-size 2"
    run = parse_text(f"{call}\n====== Offline Throughput Benchmark Result =======\n{rows}\n").run
    assert (run.benchmark, run.backend, values(run)) == ("heron", "sglang", {"throughput": 80.25})
    assert (run.params["scenario"], run.params["devices"]) == ("throughput", 2)


def test_sglang_names_its_model_and_devices_among_the_facts_of_its_server():
    fields = {"server_info": {"model_path": "lab/heron", "tp_size": 4}, "completed": 5, "request_throughput": 2.5}
    run = parse_text(json.dumps(fields)).run
    assert (run.benchmark, run.params["devices"]) == ("heron", 4)


def test_a_page_may_quote_a_vllm_report():
    quoted = "".join(f"> {line}" for line in SERVE.splitlines(True))
    assert values(parse_text(quoted).run) == values(parse_text(SERVE).run)


def test_the_limit_on_sequences_tells_offline_vllm_runs_apart():
    call = "vllm bench throughput --model heron --max-num-seqs {}\nThroughput: 4.00 requests/s, 900.00 tokens/s\n"
    assert [run.params["max_num_seqs"] for run in parse_text(call.format(1) + call.format(32)).runs] == [1, 32]


SERVING = """============ Serving Benchmark Result ============
Successful requests:                     20
Output token throughput (tok/s):         310.25
Mean TTFT (ms):                          45.50
{rows}==================================================
"""
ENGINE = (
    "(EngineCore pid=7) INFO 01-02 03:04:05 [core.py:9] Initializing a V1 LLM engine (v0.11.0) with config: "
    "model='zoo/{model}', speculative_config=SpeculativeConfig(method='eagle', model='zoo/draft'), "
    "dtype=torch.bfloat16, tensor_parallel_size=2, pipeline_parallel_size={stages}, quantization=None\n"
)


def test_a_latency_that_vllm_had_no_token_to_time_is_no_zero():
    rows = "Mean TPOT (ms):  0.00\nP99 TPOT (ms):  0.00\nMean ITL (ms):  4.00\nMedian ITL (ms):  0.00\n"
    found = values(parse_text(SERVING.format(rows=rows)).run)
    assert found == {"throughput": 310.25, "ttft_mean": 0.0455, "itl_mean": 0.004, "itl_median": 0}


def test_speculative_decoding_is_better_the_more_is_accepted():
    text = SERVING.format(rows="Acceptance rate (%):  61.50\nAcceptance length:  2.25\nDrafts:  900\n")
    saved = {"completed": 20, "request_throughput": 2, "spec_decode_acceptance_rate": 61.5, "accept_length": 2.25}
    for run in (parse_text(text).run, parse_text(json.dumps(saved)).run):
        rate, length = by_metric(run)["acceptance_rate"], by_metric(run)["acceptance_length"]
        assert (rate.value, rate.unit, rate.better, length.value, length.better) == (
            61.5,
            "%",
            "higher",
            2.25,
            "higher",
        )


def test_a_vllm_report_may_be_kept_as_a_comment_and_a_sentence_about_its_banner_is_no_run():
    commented = "".join(f"# {line}\n" for line in SERVING.format(rows="").splitlines())
    run = parse_text(f"Find the ==== Serving Benchmark Result ==== part.\n{commented}").run
    assert (values(run)["throughput"], run.failure) == (310.25, None)


def test_sglang_1_prints_its_arguments_as_a_dataclass_and_a_second_table_for_the_steady_state():
    arguments = "TrafficArgs(backend='sglang', model='zoo/heron', dataset_name='random', random_input_len=64)\n"
    steady = f"=== Steady-State Result ===\nOutput token throughput (tok/s):  999.00\n{'=' * 50}\n"
    run = parse_text(arguments + SERVING.format(rows="") + steady).run
    assert (run.benchmark, run.backend, run.params["input_len"]) == ("heron", "sglang", 64)
    assert values(run)["throughput"] == 310.25


def test_offline_vllm_takes_its_work_from_what_its_engine_and_data_set_log():
    sampling = "INFO 01-02 03:04:05 [datasets.py:9] Sampling input_len from [90, 110] and output_len from [32, 32]\n"
    latency, throughput = parse_text(
        ENGINE.format(model="heron", stages=1)
        + "Avg latency: 1.5 seconds\n"
        + sampling
        + ENGINE.format(model="egret", stages=2)
        + "Throughput: 5.00 requests/s, 660.00 total tokens/s, 160.00 output tokens/s\n"
    ).runs
    assert (latency.benchmark, latency.params) == ("heron", {"scenario": "latency", "precision": "bf16", "devices": 2})
    assert throughput.benchmark == "egret"
    assert throughput.params.items() >= {"input_len": 100, "output_len": 32, "devices": 4, "pp": 2}.items()


def test_vllm_of_september_2024_calls_its_time_to_the_end_latency():
    run = parse_text(json.dumps({"completed": 2, "request_throughput": 1, "p99_latency_ms": 2500})).run
    assert values(run)["latency_p99"] == 2.5


def test_a_vllm_sweep_tells_its_settings_apart_and_its_summary_repeats_its_runs():
    fields = {"duration": 10.123456, "completed": 20, "request_throughput": 2, "run_number": 0}
    cached = fields | {"enable-prefix-caching": True, "speculative_config": {"k": 3}, "_benchmark_name": "fast"}
    plain = fields | {"duration": 12.654321, "enable-prefix-caching": False}
    first, second = parse_text(json.dumps([cached, plain], indent=4), "summary.json").runs
    assert first.params == {
        "scenario": "serve",
        "enable_prefix_caching": "True",
        "speculative_config": '{"k": 3}',
    }
    assert second.params["enable_prefix_caching"] == "False"
    assert second.key != first.key == parse_text(json.dumps(cached), "run=0.json").run.key


def test_a_50th_percentile_in_a_vllm_file_is_its_median_once():
    fields = {"completed": 2, "request_throughput": 1, "median_ttft_ms": 50, "p50_ttft_ms": 50}
    metrics = [found.metric for found in parse_text(json.dumps(fields)).run.results]
    assert metrics == ["throughput[requests]", "ttft_median"]


@pytest.mark.parametrize(
    ("fields", "peak"),
    [({}, 60), ({"output_throughput": 90.0}, None), ({"spec_decode_acceptance_length": 1.25}, None)],
)
def test_the_peak_rate_of_vllm_is_left_out_where_it_counts_chunks_of_several_tokens(fields, peak):
    report = {"completed": 4, "request_throughput": 1.0, "output_throughput": 50.0, "max_output_tokens_per_s": 60.0}
    assert values(parse_text(json.dumps(report | fields)).run).get("throughput_max") == peak
