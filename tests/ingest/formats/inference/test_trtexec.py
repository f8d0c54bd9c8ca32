"""TensorRT's trtexec."""

import pytest
from parsing import SAMPLES, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def rates(run):
    return {result.unit: result for result in run.results if result.metric == "throughput"}


TRTEXEC = sample("trtexec/v10.log")
RUNNING = "&&&& RUNNING TensorRT.trtexec [TensorRT v8601] # trtexec --loadEngine=heron.plan\n"
PASSED = RUNNING.replace("RUNNING", "PASSED")


def test_trtexec_counts_batches_and_samples_are_derived_from_a_stated_batch():
    run = parse_text(TRTEXEC).run
    assert (run.benchmark, run.hardware, run.env["tensorrt"], run.failure) == ("heron", "NVIDIA L4", "10.3.0", None)
    assert run.params == {"precision": "fp16", "batch_size": 4, "shape": "3x64x64"}
    assert {unit: (r.value, r.derived) for unit, r in rates(run).items()} == {
        "batches/s": (550.5, False),
        "samples/s": (2202, True),
    }
    found = values(run)
    assert (found["latency"], found["latency_p90"], found["latency[on_chip]"]) == (0.0021, 0.0023, 0.0018)
    assert found["compile_time"] == 20.25
    assert "latency[h2d]" not in found


def test_trtexec_with_an_implicit_batch_counts_samples_itself():
    run = parse_text(f"{RUNNING}[I] Batch: 8\n[I] Precision: FP32\n[I] Throughput: 640 qps\n{PASSED}").run
    assert {unit: r.value for unit, r in rates(run).items()} == {"samples/s": 640}
    assert run.params == {"batch_size": 8}, "the precision listed beside a loaded engine is not the engine's"


def test_trtexec_7_follows_its_headings_and_drops_the_zero_throughput():
    runs = parse_text(sample("trtexec/v7.log") * 2).runs
    assert [run.failure for run in runs] == [None, None]
    assert values(runs[1]) == {
        "latency": 0.0064,
        "latency[end_to_end]": 0.0112,
        "latency_p99": 0.0073,
        "latency_p99[end_to_end]": 0.0129,
        "latency[on_chip]": 0.0059,
    }


@pytest.mark.parametrize("row", ["   90.00  0.4500  0.4400  100.0   Total", "   Total   90.00   0.45   100.0"])
def test_a_profile_gives_its_total_for_one_query(row):
    run = parse_text(f"{RUNNING}[I] === Profile (200 iterations ) ===\n[I] {row}\n{PASSED}").run
    assert (values(run), run.failure) == ({"latency[profiled]": 0.00045}, None)


@pytest.mark.parametrize(
    ("rest", "failure"),
    [
        (f"[I] Engine built in 3.5 sec.\n{PASSED}", None),
        (PASSED, "trtexec passed, but timed nothing"),
        (f"[E] No such layer\n{RUNNING.replace('RUNNING', 'FAILED')}[I] Bye\n", "crashed: No such layer"),
        ("[I] Throughput: 12.5 qps\n", "cut off"),
        ("Segmentation fault\n", "crashed: Segmentation fault"),
    ],
)
def test_trtexec_fails_unless_it_passed_with_a_timing(rest, failure):
    assert parse_text(RUNNING + rest).run.failure == failure


@pytest.mark.parametrize("opening", ["", "[I] throughput: 0 qps\n"])
def test_a_heading_that_comes_again_starts_the_next_trtexec_excerpt(opening):
    first, second = parse_text(
        f"trtexec --onnx=heron.onnx --shapes=x:32x3\n{opening}[I] GPU Compute\n[I] mean: 40.5 ms\n"
        f"{opening}[I] GPU Compute\n[I] mean: 2.5 ms\n&&&& PASSED TensorRT.trtexec # trtexec --shapes=x:2x3\n"
    ).runs
    assert (first.params["batch_size"], values(first)) == (32, {"latency[on_chip]": 0.0405})
    assert (second.params["batch_size"], values(second)) == (2, {"latency[on_chip]": 0.0025})


def test_a_trtexec_summary_may_be_pasted_without_its_levels():
    summary = "=== Performance summary ===\nThroughput: 80.5 qps\nLatency: min = 11 ms, mean = 12.5 ms\n"
    run = parse_text(f"Selected Device: Orin\n{summary}").run
    assert (run.hardware, run.failure) == ("Orin", None)
    assert values(run) == {"throughput": 80.5, "latency_min": 0.011, "latency": 0.0125}


def test_the_defaults_of_trtexec_11_make_another_series():
    params = parse_text(TRTEXEC.replace("v100300", "v110000")).run.params
    assert (params["transfers"], params["cuda_graph"]) == (False, True)


@pytest.mark.parametrize("level", ["", "[I] "])
def test_early_trtexec_has_only_its_averages_and_echoes_its_options(level):
    lines = [
        "deploy: nets/heron.prototxt",
        "batch: {}",
        "fp16",
        "Average over 10 runs is 4.0 ms (host walltime is 4.5 ms, 99% percentile time is 4.25).",
        "Average over 10 runs is 5.0 ms (host walltime is 5.5 ms, 99% percentile time is 5.25).",
    ]
    text = "".join(f"{level}{line}\n" for line in lines)
    first, second = parse_text(text.format(2) + text.format(8)).runs
    assert (first.benchmark, first.failure, second.params) == ("heron", None, {"precision": "fp16", "batch_size": 8})
    assert values(first) == {"latency[on_chip]": 0.0045, "latency": 0.005}


@pytest.mark.parametrize(
    ("batch", "binding", "params", "samples"),
    [
        ("Explicit", "Input binding for x with dimensions 4x128 and type int32 is created.", (4, "128"), 400),
        ("1", "Created input binding for x with dimensions 8x3x64x64", (8, "3x64x64"), 800),
        ("1", "Created input binding for x with dimensions 3x64x64", (1, None), 100),
    ],
)
def test_an_engine_of_fixed_shapes_gives_its_batch_as_it_binds_its_inputs(batch, binding, params, samples):
    run = parse_text(f"{RUNNING}[I] Batch: {batch}\n[I] {binding}\n[I] Throughput: 100 qps\n{PASSED}").run
    assert ((run.params["batch_size"], run.params.get("shape")), rates(run)["samples/s"].value) == (params, samples)


@pytest.mark.parametrize("shape", ["3x64x64", "64x64x3"])
def test_the_axes_of_a_single_image_are_no_batch(shape):
    binding = f"[I] Batch: Explicit\n[I] Created input binding for x with dimensions {shape}\n"
    run = parse_text(f"{RUNNING}{binding}[I] Throughput: 100 qps\n{PASSED}").run
    assert (run.params, list(rates(run))) == ({"shape": shape}, ["batches/s"])


def test_an_excerpt_that_kept_only_the_closing_line_of_a_good_run_holds_no_failure():
    assert not parse_text("&&&& PASSED TensorRT.trtexec [TensorRT v8601] # trtexec --onnx=heron.onnx\n").runs


def test_turning_tf32_off_is_other_work_and_other_options_are_kept():
    options = "--fp16 --noTF32 --builderOptimizationLevel=5 --useSpinWait --exportTimes=out/7.json"
    run = parse_text(TRTEXEC.replace("--fp16", options)).run
    assert run.params["tf32"] is False
    assert {key: value for key, value in run.env.items() if key != "command"} == {
        "builderOptimizationLevel": "5",
        "useSpinWait": "True",
        "tensorrt": "10.3.0",
    }
