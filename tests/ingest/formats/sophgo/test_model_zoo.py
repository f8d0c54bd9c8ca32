"""Model-zoo configs: their plans, and how they join the files that tpu-perf writes."""

import itertools
from collections import Counter

import pytest
import yaml
from parsing import SAMPLES, parse_file, parse_text

from perfdb.errors import ReadError

NNTC = (SAMPLES / "tpu-perf-nntc-config/reader.nntc.config.yaml").read_text()
ROOT = "iter_opt: --calculate_times\n"
STATS = """name,prec,shape,gops,time(ms),mac_utilization,ddr_utilization,cpu_usage
reader-small,FP32,1x128,8.000,10.000,40.00%,5.00%,2.00%
reader-small,BF16,1x128,8.000,2.000,25.00%,9.00%,2.00%
"""
SCORES = "name,exact_match,f1\nreader-small-FP32,80.10%,87.20%\nreader-small-FP16,79.90%,87.00%\n"


def log(folder, microseconds):
    lines = [
        "Loop num: 1",
        f"Loading bmodel from [/zoo/output/reader-small/{folder}/compilation.bmodel]. Thanks for your patience...",
        "NetName: traced, Index=0",
        "---- stage 0 ----",
        "  Input 0) 'ids' shape=[ 1 128 ] dtype=INT32 scale=1",
        "==> running network #0, name: traced, loop: 0",
        f"net[traced] stage[0], launch total time is {microseconds} us (npu {microseconds - 90} us, cpu 90 us)",
        f"calculate  time(s): {microseconds / 1e4:.6f}",
    ]
    return "".join(f"[BMRT][bmrt_test:700] INFO:{line}\n" for line in lines)


def planned(config, path="net.config.yaml"):
    text = config if isinstance(config, str) else yaml.safe_dump({"name": "net", **config})
    return triples(parse_text(text, path).plans)


def triples(plans, kind="timing"):
    return [(one.hardware, one.params["precision"], one.params.get("batch_size")) for one in plans if one.kind == kind]


def runs(db):
    found = {row["run"]: (row["benchmark"], row["params"].get("precision"), row["hardware"]) for row in db.export()}
    return Counter(found.values())


@pytest.fixture
def zoo(write):
    write("zoo/config.yaml", ROOT)
    return [
        write("zoo/language/qa/reader/reader.nntc.config.yaml", NNTC),
        write("zoo/output/stats.csv", STATS),
        write("zoo/output/reader-small/run.1b.fp16.compilation.log", log("1b.fp16.compilation", 1996)),
        write("zoo/output/bert.csv", SCORES),
    ]


def test_nntc_loops_and_batch_sizes_multiply_and_prec_beats_the_folder_name():
    plans = parse_text(NNTC, "a.config.yaml").plans
    builds = [("BM1684", "fp32"), ("BM1684X", "fp32"), ("BM1684X", "bf16")]
    assert triples(plans) == [*((*build, batch) for build in builds for batch in (1, 4)), ("BM1684X", "int8", 1)]
    assert triples(plans, "accuracy") == [(*build, 1) for build in builds]


def test_mlir_builds_repeat_for_each_shape_and_a_plus_key_appends():
    plans = parse_text((SAMPLES / "tpu-perf-mlir-config/mlir.config.yaml").read_text(), "mlir.config.yaml").plans
    assert Counter(triples(plans)) == Counter(
        (*build, batch) for build in (("BM1684", "fp32"), ("BM1684X", "fp32"), ("BM1684X", "int8")) for batch in (1, 8)
    )
    assert (plans[-1].params["asym"], plans[-1].details["gops"]) == (True, "16")


def test_a_literal_chip_is_the_target_and_the_transform_gives_the_batch():
    config = {"mlir_transform": "x --input_shapes [[2,9]]", "deploy": ["model_deploy.py --chip=bm1684x --model a"]}
    assert planned(config) == [("BM1684X", "fp32", 2)]


def test_a_later_chip_is_planned_only_where_it_is_named_and_its_own_section_wins():
    config = {
        "shapes": [[1, 9]],
        "BM1688": {"deploy": ["model_deploy.py --quantize BF16 --model b"], "num_core": [1, 2]},
        "BM1684X/BM1688": {"deploy": ["model_deploy.py --quantize F16 --model a"]},
    }
    plans = parse_text(yaml.safe_dump({"name": "net", **config})).plans
    assert [(*triple[:2], plan.params.get("cores")) for triple, plan in zip(triples(plans), plans, strict=True)] == [
        ("BM1684X", "fp16", None),
        ("BM1688", "bf16", None),
        ("BM1688", "bf16", 2),
    ]


@pytest.mark.parametrize("switch", [{"ignore": True}, {"time": False}])
def test_an_ignored_or_untimed_config_plans_no_timing(switch):
    assert planned({"fp_compile_options": "bmnetc", **switch}) == []


def test_the_parent_config_wins_and_the_root_only_fills_in(write):
    write("config.yaml", ROOT + "fp_batch_sizes: [9]\nfp_loops: [{prec: FP16}]\nmany: [2]\n")
    write("vision/config.yaml", "bmnetu_batch_sizes: $(many)\n")
    own = "name: net\nfp_compile_options: x\nbmnetu_options: y\nbmnetu_batch_sizes: [7]\n"
    plans = parse_file(write("vision/net/config.yaml", own)).plans
    assert triples(plans)[:2] == [("BM1684", "fp16", 1), ("BM1684", "int8", 2)]


def test_a_compose_file_is_no_config():
    assert parse_text("name: shop\nservices:\n  web:\n    deploy:\n      replicas: 2\n", "compose.yaml").format is None


def test_a_config_that_lost_its_indentation_is_told_so():
    with pytest.raises(ReadError, match="lost its indentation"):
        planned("Raw\n1\n2\n" + "\n".join(line.strip() for line in NNTC.split("\n") if line), "page.txt")


def test_variables_that_multiply_are_refused_and_ones_that_loop_are_left():
    doubling = {f"v{n}": f"$(v{n + 1})$(v{n + 1})" for n in range(60)}
    with pytest.raises(ReadError, match="expand past the limit"):
        planned({"deploy": ["model_deploy.py $(v0)"], **doubling})
    assert len(planned({"deploy": ["model_deploy.py $(a)"], "a": "x $(a)"})) == 2


def test_too_many_builds_are_refused():
    many = list(range(1, 400))
    with pytest.raises(ReadError, match="more builds than the limit"):
        planned({"fp_compile_options": "x", "fp_batch_sizes": many, "fp_loops": [{"opt": n} for n in many]})


@pytest.mark.parametrize("order", list(itertools.permutations(range(4)))[::5])
def test_a_checkout_joins_up_in_any_order(db, zoo, order):
    for place in order:
        db.ingest(zoo[place])
    assert runs(db) == {("reader-small", "fp32", "BM1684X"): 2, ("reader-small", "bf16", "BM1684X"): 2}
    assert db.coverage().headline == "4 of 10 measured"


def test_a_row_keeps_its_own_time_and_gains_the_figures_of_its_log(db, zoo):
    db.ingest("zoo")
    found = {row["metric"]: row["value"] for row in db.export("precision=bf16")}
    assert (found["latency"], found["latency[npu]"]) == (0.002, 0.001906)
    assert (found["throughput"], found["achieved_ops"]) == pytest.approx((500, 4e12))


def test_a_log_that_arrives_after_its_row_is_no_repeat(db, write):
    write("output/stats.csv", STATS)
    db.ingest("output")
    write("output/reader-small/run.1b.fp16.compilation.log", log("1b.fp16.compilation", 1996))
    db.ingest("output")
    assert runs(db) == {("reader-small", "fp32", "BM1684X"): 1, ("reader-small", "bf16", "BM1684X"): 1}


def test_a_row_and_its_log_are_one_run_under_a_folder_that_names_commit_and_chip(db, write):
    write("v1.2/BM1684X/stats.csv", STATS)
    write("v1.2/BM1684X/reader-small/run.1b.fp16.compilation.log", log("1b.fp16.compilation", 1996))
    db.ingest("v1.2")
    assert sum(runs(db).values()) == 2


def test_a_log_from_another_execution_stays_a_run_of_its_own(db, zoo, write):
    write(zoo[2], log("1b.fp16.compilation", 3000))
    db.ingest("zoo")
    assert sorted(row["value"] for row in db.export("precision=bf16 metric=latency")) == [0.002, 0.003]


def test_a_log_with_no_row_takes_its_name_precision_and_work_from_the_config(db, zoo):
    zoo[1].unlink()
    db.ingest(zoo[2])
    assert runs(db) == {("reader-small", "bf16", "BM1684X"): 1}
    assert [row["value"] for row in db.export("metric=achieved_ops")] == pytest.approx([8e9 / 0.001996])


@pytest.mark.parametrize("lost", [(), ("NetName", "stage 0"), ("NetName", "stage 0", "Input")])
def test_a_log_without_its_row_stays_in_the_rows_series(db, write, lost):
    deploy = "model_deploy.py --quantize BF16 --chip bm1684x --model $(workdir)/net/compilation.bmodel"
    write("config.yaml", ROOT)
    write("net/mlir.config.yaml", yaml.safe_dump({"name": "reader-small", "shapes": [[1, 128]], "deploy": [deploy]}))
    db.ingest(write("output/stats.csv", STATS), commit="v1")
    lines = [line for line in log("net", 4000).splitlines(True) if not any(text in line for text in lost)]
    db.ingest(write("output/reader-small-1x128/run.BF16.log", "".join(lines)), commit="v2")
    before, after = sorted(db.export("precision=bf16 metric=throughput"), key=lambda row: row["commit"])
    assert before["params"] == after["params"] == {"precision": "bf16", "batch_size": 1, "input_shape": 128}
    assert (before["value"], after["value"]) == (500, 250)


@pytest.mark.parametrize(
    "loop", [{"fp_outdir_template": "{}b.bf16.compilation"}, {"build_env": ["BMCOMPILER_LAYER_DTYPE_MODE=bf16"]}]
)
def test_a_bf16_loop_with_no_prec_is_planned_as_the_harness_reports_it_with_a_warning(loop):
    def parsed(loop):
        config = {"name": "net", "BM1684X": {"fp_compile_options": "bmnetp", "fp_loops": [loop]}}
        return parse_text(yaml.safe_dump(config), "net.config.yaml")

    (warning,) = parsed(loop).warnings
    assert triples(parsed(loop).plans) == [("BM1684X", "fp32", 1)]
    assert "Add `prec: BF16`" in warning
    assert not parsed(loop | {"prec": "BF16"}).warnings


def test_the_run_that_checks_outputs_is_no_repeat_of_the_timed_one(db, zoo, write):
    write("zoo/output/reader-small/compare-run.1b.fp16.compilation.log", log("1b.fp16.compilation", 2400))
    db.ingest("zoo")
    assert [len(row.run_ids) for row in db.coverage("bf16 b1 kind:timing").rows] == [1]


def test_a_first_dimension_that_is_no_batch_size_still_measures_the_plan(db, write):
    write("net.config.yaml", "name: reader-small\nBM1684X:\n  fp_compile_options: bmnetp --shapes '[12,128]'\n")
    write("stats.csv", STATS.replace("1x128", "12x128"))
    db.ingest(".")
    assert db.coverage().headline == "1 of 1 measured"


def test_launch_times_repeat_the_log(db, zoo, write):
    header = "name,prec,shape,gops,total_time,npu_time,core1_time,core2_time,cpu_time\n"
    write("zoo/output/launch_time.csv", header + "reader-small,BF16,1x128,8.000,1.996,1.906,0.09,0,0\n")
    db.ingest("zoo")
    assert len(list(db.export("metric=latency[launch]"))) == 1


def test_results_kept_far_from_their_config_still_count_and_the_wrong_name_is_pointed_out(db, write):
    write("results/a/b/c/bert.csv", SCORES)
    write("results/a/b/c/stats.csv", STATS)
    write("configs/reader.config.yaml", NNTC)
    db.ingest(".")
    answer = db.coverage("kind:accuracy")
    assert [row.state for row in answer.rows] == ["never", "measured", "measured"]
    assert "--set precision=bf16" in answer.notes[1]
