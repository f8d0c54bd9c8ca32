"""The console output of OpenVINO's benchmark_app."""

from parsing import SAMPLES, parse_text, values


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def rates(run):
    return {result.unit: result for result in run.results if result.metric == "throughput"}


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


def test_openvino_takes_threads_and_a_dynamic_shape_from_its_command_and_knows_an_opencl_gpu():
    run = parse_text(
        "benchmark_app -m heron.xml -nthreads 4 -data_shape [1,3,8,8][2,3,8,8]\n"
        "[ INFO ] Execution Devices:['OCL_GPU.0']\n[ INFO ] Throughput:   50.25 FPS\n"
    ).run
    assert (run.hardware, run.params) == ("GPU", {"shape": "1x3x8x8,2x3x8x8", "threads": "4"})


def test_an_excerpt_of_openvino_may_start_at_the_average():
    run = parse_text("[ INFO ]    Average:   20.00 ms\n[ INFO ] Throughput:   50.25 FPS\n").run
    assert values(run) == {"latency_mean": 0.02, "throughput": 50.25}
