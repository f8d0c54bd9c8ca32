"""onnxruntime_perf_test, OpenVINO, vLLM and optimum-benchmark."""

import json

import pytest
from parsing import SAMPLES, by_metric, parse_file, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def rates(run):
    return {result.unit: result for result in run.results if result.metric == "throughput"}


def test_onnxruntime_mixes_milliseconds_and_seconds_and_prints_its_memory_twice():
    first, second = parse_text(
        sample("ort-perf-test/current.txt") + "\tAverage time cost:7.5 ms\n\tP90 Latency is 0.008sec\n"
    ).runs
    assert (first.benchmark, first.params) == ("heron", {"provider": "cuda", "threads": "2", "concurrency": "4"})
    assert values(first) == {
        "load_time": 0.42,
        "latency[first]": 0.031,
        "latency": 0.0045,
        "throughput": 801.25,
        "memory_rss": 52e6,
        "latency_median": 0.0044,
        "latency_p99.9": 0.0071,
    }
    assert list(rates(first)) == ["batches/s"]
    assert (second.benchmark, values(second)) == ("", {"latency": 0.0075, "latency_p90": 0.008})


def test_a_percentile_of_onnxruntime_is_in_the_unit_that_it_prints():
    run = parse_text("Average inference time cost: 2.5 ms\nP90 Latency is 3.5 ms\nP99 Latency: 0.004 s\n").run
    assert values(run) == {"latency": 0.0025, "latency_p90": 0.0035, "latency_p99": 0.004}


def test_onnxruntime_that_stops_early_is_failed_and_half_a_rate_is_dropped():
    assert parse_text("Session creation time cost: 0.42 s\n").run.failure == "cut off"
    torn = "Average inference time cost: 4.5 ms\nNumber of inferences per second: 80"
    assert values(parse_text(torn).run) == {"latency": 0.0045}


def test_the_result_file_of_onnxruntime_holds_a_run_for_each_count_from_zero():
    heron, egret = parse_file("ort-perf-test-csv/calls.csv").runs
    assert (heron.benchmark, egret.benchmark) == ("heron", "egret")
    assert values(heron) == {"latency": pytest.approx(0.006), "memory_rss": 52e6}


OPENVINO = sample("openvino/current.txt")


def test_openvino_counts_samples_and_states_the_unit_of_its_latency():
    run = parse_text(OPENVINO).run
    assert (run.benchmark, run.hardware, list(rates(run))) == ("heron", "GPU", ["samples/s"])
    assert run.params == {
        "batch_size": "2",
        "precision": "fp16",
        "weights": "fp16-int8",
        "shape": "3x96x96",
        "hint": "throughput",
        "concurrency": "4",
        "device_index": "1",
    }
    assert (values(run)["latency"], values(run)["latency_mean"]) == (0.00081, 0.0008155)


def test_openvino_keeps_a_chosen_percentile_and_shape_groups_apart_from_the_median():
    assert "latency" not in values(parse_text(OPENVINO.replace("Median:", "99 percentile:")).run)
    groups = OPENVINO.replace("[ INFO ] Throughput", "[ INFO ]    Median: 5.00 ms\n[ INFO ] Throughput")
    assert values(parse_text(groups).run)["latency"] == 0.00081


def test_openvino_reports_are_read_without_their_steps():
    runs = parse_text(
        "Count: 90 iterations\nDuration: 900.00 ms\nLatency: 9.50 ms\nThroughput: 100.00 FPS\n"
        "Benchmark INT4 model\n[ INFO ] Throughput: 250.00 FPS\n"
    ).runs
    assert [values(run) for run in runs] == [{"latency": 0.0095, "throughput": 100}, {"throughput": 250}]
    assert [(run.benchmark, run.failure) for run in runs] == [("", None), ("INT4 model", None)]


def test_openvino_of_2020_is_named_by_its_heading_after_a_run_that_failed():
    old = (
        "Benchmarking Egret\n[Step 1/11] Parsing and validating input arguments\n[Step 2/11] Loading Inference Engine\n"
        "[ INFO ] Device info\n   CPU\n[Step 4/11] Resizing\n[ INFO ] Network batch size: 1, precision: MIXED\n"
        "[Step 11/11] Dumping statistics report\nLatency:    20.50 ms\nThroughput: 48.10 FPS\n"
    )
    failed, run = parse_text(OPENVINO.partition("[Step 11")[0] + "[ ERROR ] Device lost\n" + old).runs
    assert failed.failure == "crashed: Device lost"
    assert (run.benchmark, run.hardware, run.params) == ("Egret", "CPU", {"batch_size": "1"})
    assert values(run) == {"latency": 0.0205, "throughput": 48.1}


def test_a_page_that_speaks_of_a_step_of_openvino_holds_no_further_run():
    page = f"!benchmark_app -m {{path}} -d GPU\n{OPENVINO[OPENVINO.index('[Step 1/') :]}See `[Step 11/11] Dumping`.\n"
    assert parse_text(page, "notes.md").run.benchmark == ""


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


OPTIMUM = sample("optimum-json/benchmark.json")


def test_optimum_names_a_figure_by_its_section_and_keeps_energy_as_printed():
    run = parse_text(OPTIMUM).run
    assert (run.benchmark, run.backend, run.hardware, run.commit) == ("heron-8b", "torch", "NVIDIA L4", None)
    assert run.params == {"batch_size": "2", "seq_len": "64", "precision": "bf16"}
    assert {result.metric: (result.value, result.unit) for result in run.results} == {
        "load_time": (4.5, "s"),
        "latency[decode]": (0.625, "s"),
        "latency_median[decode]": (0.625, "s"),
        "throughput[decode]": (99.2, "tokens/s"),
        "memory_rss[decode]": (900.5e6, "B"),
        "memory_peak[decode]": (16e9, "B"),
        "energy[decode]": (2e-05, "kWh"),
        "gpu_energy[decode]": (2e-05, "kWh"),
        "efficiency[decode]": (3.1e6, "tokens/kWh"),
    }
    assert parse_text(OPTIMUM.replace('"cuda"', '"cpu"')).run.hardware == "AMD EPYC 7543"


def test_an_optimum_folder_is_one_run(db, write):
    whole = write("out/benchmark.json", OPTIMUM)
    for half, content in json.loads(OPTIMUM).items():
        write(f"out/benchmark_{half}.json", json.dumps(content))
    db.ingest(whole.parent)
    assert len({row["run"] for row in db.export()}) == 1


def test_optimum_of_2023_takes_its_context_from_the_file_beside_it(write):
    write("hydra_config.yaml", "model: birds/heron\ndevice: cuda\nenvironment: {gpus: [Tesla T4]}\n")
    run = parse_file(write("inference_results.csv", sample("optimum-csv/inference_results.csv")).resolve()).run
    assert (run.benchmark, run.hardware) == ("heron", "Tesla T4")
    assert values(run) == {"latency": 0.025, "throughput": 80, "memory_reserved": 1.5e9, "throughput[decode]": 41.5}


def test_optimum_does_not_count_the_card_that_drives_the_screen():
    file = json.loads(sample("optimum-json/benchmark.json"))
    file["config"]["backend"]["device"] = "cuda"
    file["config"]["environment"]["gpu"] = ["Tesla V100", "NVIDIA DGX Display", "Tesla V100"]
    assert parse_text(json.dumps(file)).run.hardware == "Tesla V100"


def test_optimum_has_older_words_for_its_quantization_and_for_one_unit(write):
    write("hydra_config.yaml", "model: heron\nbackend: {quantization_strategy: gptq}\n")
    run = parse_file(write("training_results.csv", ",overall.throughput(samles/s)\n0,2.5\n").resolve()).run
    assert (run.params, run.results[0].unit) == ({"quantization": "gptq"}, "samples/s")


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


def test_openvino_takes_threads_and_a_dynamic_shape_from_its_command_and_knows_an_opencl_gpu():
    run = parse_text(
        "benchmark_app -m heron.xml -nthreads 4 -data_shape [1,3,8,8][2,3,8,8]\n"
        "[ INFO ] Execution Devices:['OCL_GPU.0']\n[ INFO ] Throughput:   50.25 FPS\n"
    ).run
    assert (run.hardware, run.params) == ("GPU", {"shape": "1x3x8x8,2x3x8x8", "threads": "4"})


def test_an_excerpt_of_openvino_may_start_at_the_average():
    run = parse_text("[ INFO ]    Average:   20.00 ms\n[ INFO ] Throughput:   50.25 FPS\n").run
    assert values(run) == {"latency_mean": 0.02, "throughput": 50.25}


def test_a_50th_percentile_in_a_vllm_file_is_its_median_once():
    fields = {"completed": 2, "request_throughput": 1, "median_ttft_ms": 50, "p50_ttft_ms": 50}
    metrics = [found.metric for found in parse_text(json.dumps(fields)).run.results]
    assert metrics == ["throughput[requests]", "ttft_median"]


def test_onnxruntime_may_be_called_by_a_quoted_path_and_echoes_its_threads():
    report = "Session creation time cost: 0.5 s\nAverage inference time cost: 2.5 ms\n"
    call = '"$TOOLS/onnxruntime_perf_test" "$ZOO/heron.onnx" -x 4\n'
    called, echoed, bare = parse_text(f"{call}{report}Setting intra_op_num_threads to 2\n{report}{report}").runs
    assert (called.benchmark, called.params) == ("heron", {"threads": "4", "provider": "cpu"})
    assert (echoed.params, bare.params) == ({"threads": "2"}, {})


@pytest.mark.parametrize(
    ("fields", "peak"),
    [({}, 60), ({"output_throughput": 90.0}, None), ({"spec_decode_acceptance_length": 1.25}, None)],
)
def test_the_peak_rate_of_vllm_is_left_out_where_it_counts_chunks_of_several_tokens(fields, peak):
    report = {"completed": 4, "request_throughput": 1.0, "output_throughput": 50.0, "max_output_tokens_per_s": 60.0}
    assert values(parse_text(json.dumps(report | fields)).run).get("throughput_max") == peak


@pytest.mark.parametrize(
    ("config", "params"),
    [
        ({"load_in_8bit": False, "load_in_4bit": True}, {"bits": "4"}),
        ({"load_in_8bit": True}, {"bits": "8"}),
        ({"nbits": 2}, {"bits": "2"}),
        ({"quant_type": "int8_weight_only"}, {"weights": "int8_weight_only"}),
    ],
)
def test_optimum_tells_apart_the_widths_of_one_scheme_of_quantization(config, params):
    whole = json.loads(OPTIMUM)
    whole["config"]["backend"]["quantization_config"] = config
    assert params.items() <= parse_text(json.dumps(whole)).run.params.items()


def test_optimum_without_its_config_still_tells_training_from_inference():
    assert parse_text(",training.throughput(samples/s)\n0,12.5\n").run.params == {"mode": "train"}
