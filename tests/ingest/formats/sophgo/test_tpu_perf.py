import pytest
from parsing import by_metric, parse_file, parse_text, values

from perfdb.records import Origin

HEADER = "name,prec,shape,gops,time(ms),mac_utilization,ddr_utilization,cpu_usage\n"
OLDEST = "name,shape,gops,time,mac_utilization,cpu_usage,ddr_utilization\n"


def test_a_row_is_timed_for_its_batch_and_rates_are_derived():
    run = parse_file("tpu-perf-stats/stats.csv").runs[2]
    assert (run.benchmark, run.backend, run.line) == ("lanenet-s", "bmruntime", 4)
    assert run.params == {"precision": "int8", "asym": True, "batch_size": 4, "input_shape": "3x256x512"}
    assert values(run) == {
        "latency": 0.00208,
        "throughput": pytest.approx(4 / 0.00208),
        "achieved_ops": pytest.approx(1e13),
        "mac_utilization": 31.25,
        "ddr_utilization": 18.75,
        "cpu_usage": 4.0,
    }
    derived = [(result.metric, result.unit) for result in run.results if result.derived]
    assert derived == [("throughput", "samples/s"), ("achieved_ops", "ops/s")]
    assert by_metric(run)["ddr_utilization"].better is None


def test_a_row_without_gops_takes_the_chip_of_the_rows_above():
    run = parse_file("tpu-perf-stats/stats.csv").runs[3]
    assert (run.hardware, run.params["input_shape"]) == ("BM1684X", "128:128")
    assert values(run) == {"latency": 9.5e-05, "throughput": pytest.approx(2 / 9.5e-05), "cpu_usage": 1.0}


@pytest.mark.parametrize(
    ("precision", "peak", "chip"),
    [
        ("FP32", 2.2, "BM1684"),
        ("INT8", 17.6, "BM1684"),
        ("FP32", 2, "BM1684X"),
        ("BF16", 16, "BM1684X"),
        ("FP16", 2, "BM1688"),
        ("INT8", 14.4, "BM1688"),
        ("FP32", 0.09375, "CV186X"),
        ("INT8", 50, None),
    ],
)
def test_the_chip_is_inferred_from_the_peak(precision, peak, chip):
    run = parse_text(f"{HEADER}net,{precision},1x8,1.300,20.000,{1.3 / 20 / peak:.2%},1.00%,1.00%\n").run
    assert run.hardware == chip
    assert run.origins == ({"hardware": Origin.INFERRED} if chip else {})


def test_figures_too_coarse_to_tell_two_chips_apart_name_neither():
    assert parse_text(f"{HEADER}net,FP32,1x8,1.000e-03,1.000,0.05%,1.00%,1.00%\n").run.hardware is None


@pytest.mark.parametrize(
    "text",
    [
        f"{OLDEST}net,2x8,4.000,5.000,40.00%,3.00%,7.00%\n",
        "name,prec,shape,gops,time,mac_utilization,cpu_usage,ddr_utilization\nnet,FP32,2x8,4.000,5.000,40.00%,3.00%,7.00%\n",
        f"{HEADER}net,FP32,2x8,4.000,5.000,40.00%,7.00%,3.00%",
        f"{HEADER.replace('cpu', 'processor')}net,FP32,2x8,4.000,5.000,40.00%,7.00%,3.00%\n",
        f"{HEADER.replace('name', 'name,version')}net,1.2,FP32,2x8,4.000,5.000,40.00%,7.00%,3.00%\n",
        f"{HEADER.replace('(ms)', '（ms）')}net,FP32,2x8,4.000,5.000,40.00%,7.00%,3.00%\n",
        f"{HEADER.replace(',', ';')}net;FP32;2x8;4,000;5,000;40,00%;7,00%;3,00%\n",
    ],
)
def test_every_header_gives_the_same_run(text):
    run = parse_text(text).run
    assert (run.status, run.hardware) == ("ok", "BM1684X")
    assert run.params == {"precision": "fp32", "batch_size": 2, "input_shape": "8"}
    assert [values(run)[name] for name in ("latency", "ddr_utilization", "cpu_usage")] == [0.005, 7, 3]


@pytest.mark.parametrize("cells", ["7.00%,4.500,44.44%", "4.500,44.44%,7.00%"], ids=["in step", "out of step"])
def test_estimates_are_never_taken_for_measurements(cells):
    estimates = "cmodel_estimated_time(ms),cmodel_estimated_mac_utilization,cmodel_estimated_ddr_bandwidth,cpu_usage"
    text = f"{HEADER.replace('cpu_usage', estimates)}net,FP32,2x8,4.000,5.000,40.00%,{cells},7.78%,3.00%\n"
    found = values(parse_text(text).run)
    assert [found[name] for name in ("latency", "mac_utilization", "ddr_utilization")] == [0.005, 40, 7]


def test_loop_keys_are_params_and_the_model_version_is_not():
    header = HEADER.replace("name", "name,version,dyn,opt")
    run = parse_text(f"{header}net,v7,,2,FP32,1x8,N/A,5.000,N/A,N/A,3.00%\n").run
    assert run.params == {"opt": "2", "precision": "fp32", "batch_size": 1, "input_shape": "8"}
    assert run.env["model_version"] == "v7"


def test_two_core_rows_share_the_models_name_and_a_parallel_one_does_two_batches():
    rest = "INT8,1x8,N/A,10.000,N/A,N/A,3.00%\n"
    split, parallel = parse_text(f"{HEADER}net_core2,{rest}net-parallel,{rest}").runs
    assert (split.benchmark, split.params["cores"], values(split)["throughput"]) == ("net", 2, 100)
    assert (parallel.benchmark, parallel.params["parallel"], values(parallel)["throughput"]) == ("net", True, 200)


def test_a_row_named_after_its_model_file_gives_chip_and_precision():
    run = parse_text(f"{OLDEST}leaf_net_bm1684x_int8_asym,1x8,N/A,5.000,N/A,3.00%,N/A\n").run
    assert (run.benchmark, run.hardware, run.params["precision"]) == ("leaf_net", "BM1684X", "int8")
    assert run.params["asym"] is True


def test_without_a_precision_column_the_peak_tells_builds_apart():
    rows = "net,1x8,4.000,5.000,40.00%,3.00%,N/A\nnet,1x8,4.000,0.500,25.00%,3.00%,N/A\n"
    runs = parse_text(OLDEST + rows).runs
    assert [run.params["precision"] for run in runs] == ["fp32", "int8"]
    assert runs[1].origins["precision"] == Origin.INFERRED


def test_the_first_releases_single_peak_proves_nothing_and_its_builds_stay_apart():
    rows = "net,1x8,4.000,5.000,2.50%,3.00%,N/A\nnet,1x8,4.000,0.500,25.00%,3.00%,N/A\n"
    first, second = parse_text(OLDEST + rows).runs
    assert first.hardware is second.hardware is None
    assert second.params == {**first.params, "build": 2}
    assert "precision" not in second.params


def test_a_row_with_no_time_failed_and_a_zero_is_not_divided_by():
    failed, zero = parse_text(f"{HEADER}a,FP32,,1.000,nan,nan%,N/A,0.00%\nb,FP32,1x8,1.000,0.000,N/A,N/A,N/A\n").runs
    assert (failed.failure, values(failed)) == ("no time was measured", {})
    assert values(zero) == {"latency": 0}


def test_a_cut_row_never_gives_half_a_number():
    parsed = parse_text(f"{OLDEST}net,2x8,4.000,5.000,40.00%,3.00%,1")
    assert (parsed.runs, "looks cut off" in parsed.warnings[0]) == ([], True)


def test_launch_times_are_read_by_what_adds_up():
    two_cores, one_core = parse_file("tpu-perf-launch-time/launch_time.csv").runs
    assert values(two_cores) == {
        "latency[launch]": 0.00331,
        "latency[npu]": 0.00305,
        "latency[npu:0]": 0.00305,
        "latency[npu:1]": 0.0022,
        "latency[host]": 0.00026,
    }
    assert values(one_core) == {"latency[launch]": 0.00472, "latency[npu]": 0.0045, "latency[host]": 0.00022}


def test_accuracy_is_stored_under_the_model_with_its_precision():
    _, run = parse_file("tpu-perf-accuracy/topk.csv").runs
    assert (run.benchmark, run.params) == ("leaf_net-v3", {"precision": "int8", "asym": True})
    assert [(r.metric, r.value, r.unit, r.better) for r in run.results] == [
        ("top1", 73.55, "%", "higher"),
        ("top5", 91.42, "%", "higher"),
    ]


@pytest.mark.parametrize(
    ("name", "model", "params"),
    [
        ("net_2-FP16", "net_2", {"precision": "fp16"}),
        ("net-int8-qat-BF16", "net-int8-qat", {"precision": "bf16"}),
        ("net-INT8-2core", "net", {"precision": "int8", "cores": 2}),
        ("net-INT8-4b-mixed", "net", {"precision": "int8", "batch_size": 4, "variant": "mixed"}),
        ("net_v2_1_FP32_4x3x8x8", "net_v2", {"precision": "fp32", "batch_size": 4, "input_shape": "3x8x8"}),
        ("net_2_INT8_1x6-1x6", "net", {"precision": "int8", "cores": 2, "batch_size": 1, "input_shape": "6:6"}),
        ("net-tuned", "net-tuned", {}),
    ],
)
def test_accuracy_names(name, model, params):
    run = parse_text(f"name,top1,top5\n{name},70.00%,90.00%\n").run
    assert (run.benchmark, run.params) == (model, params)


def test_accuracy_columns_may_be_reordered_and_annotated():
    run = parse_text("top5,name,top1,note\n90.00%,net-FP32,70.00%,second try\n").run
    assert (run.benchmark, values(run)) == ("net", {"top1": 70, "top5": 90})


def test_other_plugins_keep_their_own_scores():
    run = parse_text("name,mAP,AP50,blur\ndet-FP32,37.10%,56.00%,12.00%\n").run
    assert [(r.metric, r.better) for r in run.results] == [("map", "higher"), ("ap50", "higher"), ("blur", None)]


def test_an_exact_match_that_was_divided_twice_is_kept_apart():
    parsed = parse_text("name,exact_match,f1\nqa-FP32,0.41%,89.90%\nqa-INT8,80.20%,88.10%\n")
    assert [list(values(run)) for run in parsed.runs] == [["exact_match[divided_twice]", "f1"], ["exact_match", "f1"]]
    assert len(parsed.warnings) == 1


def test_an_accuracy_row_cut_inside_its_last_score_is_left_out():
    assert parse_text("name,top1,top5\nnet-FP32,70.00%,9").runs == []


@pytest.mark.parametrize(
    "text", ["name,share\nnorth,40%\n", "name,top1,top5\nnet,70.1,90.2\n", "name,note\na-FP32,5% up\n"]
)
def test_other_files_with_a_name_column_are_not_claimed(text):
    assert parse_text(text).format != "tpu-perf-accuracy"
