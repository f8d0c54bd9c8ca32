"""benchmarks.yml: its plans, its rules applied to logs, and the harness's output folder."""

import random
import shutil

import pytest
import yaml
from parsing import SAMPLES, by_metric, parse_file, parse_text, values

from perfdb.errors import ReadError
from perfdb.ingest.formats.graphcore.spec import read_spec

SPEC = (SAMPLES / "graphcore-spec/benchmarks.yml").read_text()
RATE = {"regexp": r"rate (\S+)"}


def variants(**entry):
    return read_spec(yaml.safe_dump({"net": {"cmd": "python3 net.py", **entry}}, sort_keys=False))


@pytest.fixture
def applied(write):
    def applied(log, name="net_pod4.log", **entry):
        write("benchmarks.yml", yaml.safe_dump({"net_pod4": {"cmd": "python3 net.py", **entry}}, sort_keys=False))
        return parse_file(write(name, log))

    return applied


def rates(*numbers):
    return "".join(f"rate {number}\n" for number in numbers)


def stored(db):
    return list(db.export())


def test_every_variant_is_a_plan_and_shared_blocks_are_none():
    plans = parse_file("graphcore-spec/benchmarks.yml").plans
    assert [(plan.name, plan.kind) for plan in plans] == [
        ("tagger_infer_gen_pod4_batchsize_2", "timing"),
        ("tagger_infer_gen_pod4_batchsize_16", "timing"),
        ("tagger_train_real_pod16_conv", "accuracy"),
    ]
    assert plans[1].details["command"] == "python3 tag.py --batch 16"


def test_the_first_parameter_varies_fastest_and_names_list_them_alphabetically():
    names = [variant.name for variant in variants(parameters={"z": "1,2", "a": ["x", "y"]})]
    assert names == ["net_a_x_z_1", "net_a_x_z_2", "net_a_y_z_1", "net_a_y_z_2"]


def test_a_short_row_lacks_the_last_names():
    assert [one.params for one in variants(parameters=[["a", "b"], [1, 2], [3]])] == [{"a": "1", "b": "2"}, {"a": "3"}]


@pytest.mark.parametrize(
    ("cmd", "filled"),
    [("run {{x}} {n}", "run {x} 4"), ('run ${HOME} {"a":{"b":{n}}}', 'run ${HOME} {"a":{"b":4}}')],
)
def test_braces_that_are_no_parameter_survive(cmd, filled):
    assert variants(cmd=cmd, parameters={"n": 4})[0].cmd == filled


def test_a_model_in_place_of_a_command_is_a_plan():
    parsed = parse_text("small:\n  torch: models.py:small\nexported:\n  onnx: net.onnx\n", "suite.yml")
    assert [plan.details.get("torch") or plan.details["onnx"] for plan in parsed.plans] == [
        "models.py:small",
        "net.onnx",
    ]


@pytest.mark.parametrize("text", ["versions:\n  torch: 2.3.1\n", "stages:\n  train:\n    cmd: python fit.py\n"])
def test_other_yaml_is_no_spec(text):
    assert parse_text(text, "bench.yaml").format is None


def test_a_spec_that_lost_its_indentation_is_told_so():
    flat = "Raw\n1\n2\n" + "\n".join(line.strip() for line in SPEC.split("\n"))
    with pytest.raises(ReadError, match="lost its indentation"):
        parse_text(flat, "page.txt")


def test_too_many_variants_are_refused_before_they_are_made():
    with pytest.raises(ReadError, match="more variants than the limit"):
        variants(parameters={f"p{axis}": "1,2,3,4" for axis in range(40)})


@pytest.mark.parametrize(
    ("name", "rule", "value"),
    [
        ("throughput", {"skip": 1}, 25),
        ("latency", {"skip": 1}, 15),
        ("latency_max", {"skip": 1}, 25),
        ("loss", {"reduction_type": "final", "skip": 2}, 20),
        ("loss", {"reduction_type": "value"}, 30),
        ("loss", {"reduction_type": "min"}, 10),
        ("throughput", {"reduction_type": "max"}, 30),
    ],
)
def test_reductions_give_the_harness_value(applied, name, rule, value):
    assert values(applied(rates(30, 10, 20), data={name: RATE | rule}).run) == {name: value}


def test_only_a_dropped_sample_at_the_start_is_warm_up(applied):
    data = {"throughput": RATE | {"skip": 1}}
    assert [applied(rates(*log), data=data).run.results[0].warmup for log in ((1, 5, 6), (5, 1, 6))] == [1, 0]


@pytest.mark.parametrize(
    ("launcher", "factor"), [("mpirun --np 4", 4), ("mpirun --np=2", 2), ("mpirun -np 4", 1), ("poprun --np 4", 1)]
)
def test_mpirun_multiplies_throughput_alone(applied, launcher, factor):
    run = applied(rates(10), cmd=f"{launcher} python3 net.py", data={"throughput": RATE, "speed_up": RATE}).run
    assert values(run) == {"throughput": 10 * factor, "speed_up": 10}
    assert list(run.results[0].samples) == [10 * factor]


def test_units_come_from_the_regexp_or_the_output_labels(applied):
    data = {"acc": {"regexp": r"acc (\S+) \%"}, "wait": RATE, "low": RATE}
    run = applied("acc 50 %\nrate 20\n", data=data, output=[["Wait(ms)", "wait"], ["Lowest", "low"]]).run
    assert [(one.value, one.unit) for one in run.results] == [(50, "%"), (0.02, "s"), (20, "")]


def test_derived_metrics_use_earlier_ones_and_parameters(applied):
    derived = {"twice": {"expr": "{step} * 2."}, "each": {"expr": "-{twice} / {n} ** 2"}}
    run = applied(rates(8), "net_pod4_n_2.log", data={"step": RATE}, derived=derived, parameters={"n": 2}).run
    assert values(run) == {"step": 8, "twice": 16, "each": -4}
    assert by_metric(run)["each"].derived


@pytest.mark.parametrize("expr", ["open('made', 'w')", "{step} / 0", "9 ** 9 ** 9", "{other}", "(1).real"])
def test_a_derived_expression_is_only_ever_arithmetic(applied, folder, expr):
    parsed = applied(rates(8), data={"step": RATE}, derived={"x": {"expr": expr}})
    assert (values(parsed.run), parsed.run.status) == ({"step": 8}, "failed")
    assert "derived.x has no value" in parsed.warnings[0]
    assert not (folder / "made").exists()


def test_a_regexp_that_never_matches_fails_the_run_and_shows_the_nearest_line(applied):
    parsed = applied("start\nrate 5\nerr 0.25\n", data={"throughput": RATE, "loss": {"regexp": r"err ([\d.]+)'"}})
    assert (values(parsed.run), parsed.run.failure) == ({"throughput": 5}, "the harness found no value for loss")
    assert "net_pod4.log:3: " in parsed.warnings[0]
    assert "wants `'`" in parsed.warnings[0]


def test_captures_that_crash_the_harness_are_read_sensibly(applied):
    parsed = applied(rates("1,500", "soon", "500"), data={"throughput": {"regexp": r"(rate) (\S+)"}})
    assert values(parsed.run) == {"throughput": 1000}
    assert "no number" in parsed.warnings[0]


@pytest.mark.parametrize("log", [rates(3), rates(3, "nan", 4), rates(3, 4) + "Killed\n"])
def test_a_log_with_too_few_samples_a_nan_or_a_crash_is_failed(applied, log):
    assert applied(log, data={"throughput": RATE | {"skip": 1}}).run.status == "failed"


def test_an_anchored_regexp_sees_past_a_ci_prefix(applied):
    run = applied("2024-05-06T07:08:09.1Z rate 7\n", data={"throughput": {"regexp": r"^rate (\d+)"}}).run
    assert values(run) == {"throughput": 7}


def test_compile_time_runs_from_the_first_marker_to_the_last(applied):
    marks = [("00:01", "Poplar version: 3"), ("00:05", "Begin Poplar graph construction")]
    marks += [("00:09", "Begin compiling Poplar engine"), ("02:01", "End compiling Poplar engine")]
    log = "".join(f"2024-05-06T07:{at}.000000Z PO:ENGINE I: {text}\n" for at, text in marks)
    assert values(applied(log + rates(1), data={"throughput": RATE}).run)["compile_time"] == 120


def test_a_log_may_carry_a_date_but_not_a_longer_benchmarks_name(applied):
    assert applied(rates(1), "net_pod4_20240506.log", data={"throughput": RATE}).run.benchmark == "net_pod4"
    assert applied(rates(1), "net_pod4_packed.log", data={"throughput": RATE}).format is None


@pytest.mark.parametrize(
    "name", ["net_pod4_mode_fast_size_8.log", "net_pod4_mode_odd.log", "net_pod4_seq_9.log", "net_pod4_size_8/stdout"]
)
def test_a_log_named_for_a_variant_that_the_spec_lacks_is_warned_of(cli, write, name):
    entry = {"cmd": "x", "parameters": {"mode": "fast", "size": "1,2"}, "data": {"throughput": RATE}}
    write("benchmarks.yml", yaml.safe_dump({"net_pod4": entry}))
    done = cli("ingest", write(name, "throughput: 5 samples/sec\n"))
    assert "net_pod4 has no variant of this name" in done.err
    assert [row["value"] for row in cli("export", "--format", "json").rows] == [5]


def test_a_given_spec_reads_a_log_of_any_name_if_the_figures_are_not_in_doubt(db, write):
    write("elsewhere/suite.yml", SPEC)
    write("job-7.out", (SAMPLES / "_trees/graphcore-log-with-spec/tagger_infer_gen_pod4_batchsize_2.log").read_text())
    db.ingest("job-7.out", spec="elsewhere/suite.yml")
    assert {(row["benchmark"], row["metric"], row["value"]) for row in stored(db)} == {
        ("tagger_infer_gen_pod4", "throughput", 400),
        ("tagger_infer_gen_pod4", "latency", 0.0055),
    }


def test_a_given_spec_is_not_guessed_at_when_its_entries_read_the_log_differently(cli, write):
    entries = {name: {"cmd": f"mpirun --np {n} x", "data": {"throughput": RATE}} for name, n in (("a", 2), ("b", 4))}
    write("suite.yml", yaml.safe_dump(entries))
    write("job.out", rates(5))
    done = cli("ingest", "job.out", "--spec", "suite.yml")
    assert "does not say which variant" in done.out + done.err
    cli("ingest", "job.out", "--spec", "suite.yml", "--benchmark", "b")
    assert cli("export", "--format", "json").rows[0]["value"] == 20


def test_a_pair_of_streams_is_one_run_with_stderr_last(db, write):
    write("benchmarks.yml", yaml.safe_dump({"net": {"cmd": "x", "data": {"loss": RATE | {"reduction_type": "final"}}}}))
    write("out/net/stdout", rates(1, 2))
    write("out/net/stderr", rates(3))
    db.ingest("out")
    assert [(row["value"], row["samples"]) for row in stored(db)] == [(3, [1, 2, 3])]


@pytest.mark.parametrize("seed", range(4))
def test_an_output_folder_stores_each_variant_once_in_any_order(db, folder, seed):
    shutil.copytree(SAMPLES / "_trees/graphcore-folder", folder / "out")
    files = sorted(file for file in (folder / "out").rglob("*") if file.is_file())
    random.Random(seed).shuffle(files)
    for file in files:
        db.ingest(file)
    rows = stored(db)
    assert len({row["run"] for row in rows}) == 2
    assert {row["source"] for row in rows} == {"out/benchmark_results.json"}
    assert {(row["params"]["batch_size"], row["metric"], row["value"], row["status"]) for row in rows} == {
        (2, "throughput", 400, "ok"),
        (2, "latency", 5.5, "ok"),
        (2, "runtime", 41.25, "ok"),
        (16, "runtime", 41.25, "failed"),
    }


def test_a_spec_above_an_output_folder_adds_units_and_samples(db, folder, write):
    shutil.copytree(SAMPLES / "_trees/graphcore-folder", folder / "out")
    write("benchmarks.yml", SPEC)
    write("out/output.log", "starting\n")
    db.ingest(".")
    (latency,) = [row for row in stored(db) if row["metric"] == "latency"]
    assert (latency["value"], latency["unit"], latency["samples"]) == (0.0055, "s", [0.0065, 0.005, 0.005])
    assert [row.state for row in db.coverage().rows] == ["measured", "failed", "never"]
    assert db.coverage().rows[1].failure == "crashed: ValueError: the batch does not fit"


def test_a_variants_stdout_is_no_shorter_copy_of_output_log(db, folder, write):
    shutil.copytree(SAMPLES / "_trees/graphcore-folder", folder / "out")
    write("benchmarks.yml", SPEC)
    db.ingest("out")
    assert [row["samples"] for row in db.export("metric=throughput")] == [[310.5, 402, 398]]


def test_a_suite_that_crashed_before_its_summary_still_stores_each_variant_once(db, folder):
    ignored = shutil.ignore_patterns("benchmark_results.*")
    shutil.copytree(SAMPLES / "_trees/graphcore-folder", folder / "out", ignore=ignored)
    db.ingest("out")
    assert len({row["run"] for row in stored(db)}) == 2


def test_a_summary_that_appears_later_loses_nothing(db, folder):
    tree = SAMPLES / "_trees/graphcore-folder"
    shutil.copytree(tree, folder / "out", ignore=shutil.ignore_patterns("benchmark_results.*"))
    db.ingest("out")
    shutil.copytree(tree, folder / "out", dirs_exist_ok=True)
    db.ingest("out")
    assert [row["env"]["sdk_version"] for row in db.export("metric=runtime")] == ["poplar_sdk-3.2.1"] * 2


def test_other_files_in_a_variants_folder_are_no_failed_runs(applied):
    assert applied("remember the cache\n", "net_pod4/notes.txt", data={"throughput": RATE}).runs == []


def test_the_csv_alone_gives_its_figures_and_tells_of_rows_without_any():
    parsed = parse_file("graphcore-csv/benchmark_results.csv")
    assert (parsed.run.params, values(parsed.run)) == ({"batchsize": "2"}, {"throughput": 400, "latency": 5.5})
    assert "has no figure" in parsed.warnings[0]


def test_a_retyped_exit_code_is_read_and_a_nameless_record_is_told_of():
    text = (SAMPLES / "graphcore-results/benchmark_results.json").read_text()
    text = text.replace('"exitcode": 0', '"exitcode": "0"').replace('"tagger_infer_gen_pod4_batchsize_16"', "null")
    parsed = parse_text(text, "benchmark_results.json")
    assert parsed.run.status == "ok"
    assert "lacks its variant_name" in parsed.warnings[0]


def test_additional_metrics_give_the_commit_and_no_junk():
    extra = '"results": {"git_commit_hash": {"git_commit_hash": "5be01c9"}, "result": {"result": "True"},'
    text = (SAMPLES / "graphcore-results/benchmark_results.json").read_text().replace('"results": {', extra)
    run = parse_text(text, "benchmark_results.json").runs[0]
    assert (run.commit.name, set(values(run))) == ("5be01c9", {"throughput", "latency", "runtime"})


def test_a_regexp_may_span_lines_and_a_label_may_end_in_the_unit(applied):
    entry = {"data": {"latency": {"regexp": r"Overall.*\n.*took ([\d.]+)"}}, "output": [["latency ms", "latency"]]}
    (found,) = applied("warm-up took 90.0\nOverall:\n  a batch took 6.5\n", **entry).run.results
    assert (found.value, found.unit, found.line) == (0.0065, "s", 3)
    assert applied("Overall:\n  a batch took 6", **entry).run.failure == "cut off"
