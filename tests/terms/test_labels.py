import pytest

from perfdb.terms.labels import read_label
from perfdb.terms.units import base_unit


@pytest.mark.parametrize(
    ("label", "metric", "unit", "better"),
    [
        ("latency_ms", "latency", "s", "lower"),
        ("P99 Latency (ms)", "latency_p99", "s", "lower"),
        ("latency_p99_9_us", "latency_p99.9", "s", "lower"),
        ("avgLatencyMs", "latency_mean", "s", "lower"),
        ("latency.p50", "latency_median", "", "lower"),
        ("std_latency_ms", "latency_std", "s", None),
        ("throughput (img/s)", "throughput", "samples/s", "higher"),
        ("throughput", "throughput", "", "higher"),
        ("throughput_per_sec", "throughput", "items/s", "higher"),
        ("decode_tokens_per_sec", "decode_throughput", "tokens/s", "higher"),
        ("throughput_samples_sec", "throughput", "samples/s", "higher"),
        ("step_s", "step_time", "s", "lower"),
        ("ms_per_token", "time", "s", "lower"),
        ("time_min", "time_min", "", "lower"),
        ("Time (min)", "time", "s", "lower"),
        ("Time to first token [ms]", "ttft", "s", "lower"),
        ("peak_memory_gb", "peak_memory", "B", "lower"),
        ("memory_peak_mb", "peak_memory", "B", "lower"),
        ("gpu_utilization_pct", "gpu_utilization", "%", None),
        ("Top-1 accuracy (%)", "top1", "%", "higher"),
        ("accuracy_drop", "accuracy_drop", "", None),
        ("TFLOPS", "throughput", "flop/s", "higher"),
        ("GFLOPs", "gflop_count", "", None),
        ("wibble ↓", "wibble", "", "lower"),
        ("wibble", "wibble", "", None),
    ],
)
def test_a_label_gives_what_it_says_and_no_more(label, metric, unit, better):
    found = read_label(label)
    assert (found.metric, base_unit(found.unit)[0], found.better) == (metric, unit, better)


@pytest.mark.parametrize("label", ["target_qps", "timeout_ms", "loss_scale", "num_samples", "learning_rate", "batch"])
def test_a_setting_is_no_measure_however_it_ends(label):
    assert not read_label(label).is_measure
