"""onnxruntime_perf_test."""

import pytest
from parsing import SAMPLES, parse_file, parse_text, values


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


def test_onnxruntime_may_be_called_by_a_quoted_path_and_echoes_its_threads():
    report = "Session creation time cost: 0.5 s\nAverage inference time cost: 2.5 ms\n"
    call = '"$TOOLS/onnxruntime_perf_test" "$ZOO/heron.onnx" -x 4\n'
    called, echoed, bare = parse_text(f"{call}{report}Setting intra_op_num_threads to 2\n{report}{report}").runs
    assert (called.benchmark, called.params) == ("heron", {"threads": "4", "provider": "cpu"})
    assert (echoed.params, bare.params) == ({"threads": "2"}, {})
