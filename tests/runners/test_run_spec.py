import json
import shlex

import pytest
from workloads import PYTHON, commit_costs, row_of

import perfdb
from perfdb.api.internal import Workbench

PROGRAM = """\
import os, sys
print("rate 50 samples/sec", file=sys.stderr)
for rate in (30, 10):
    print(f"rate {rate * int(sys.argv[1])} samples/sec\\nstep {rate / 4} ms")
print("loss 2.5", file=sys.stderr)
print("loss 9", end="")
open("words", "w").write(repr([*sys.argv[2:], os.environ.get("FLAVOUR")]))
"""
SPEC = f"""\
common_options: &common
  location: work
  cmd: {PYTHON} tag.py {{batchsize}}
  parameters: {{batchsize: "1,2"}}
  data:
    throughput: {{regexp: 'rate (\\S+) samples/sec', skip: 1}}
    latency: {{regexp: 'step (\\S+) ms', skip: 1}}
    loss: {{regexp: 'loss (\\S+)', reduction_type: final}}
  derived:
    double: {{expr: '{{throughput}} * 2', reduction_type: max}}
tagger_pod4:
  <<: *common
tagger_conv:
  <<: *common
  parameters: {{batchsize: 3}}
reader:
  <<: *common
  parameters: {{batchsize: 1}}
  env: {{FLAVOUR: mint}}
  cmd: {PYTHON} tag.py 1 --data $DATASETS_DIR/set "a b" && --wandb --wandb-name x --last
  pre_run_commands: [touch prepared]
"""
CONFIG = """\
name: small-net
gops: 2
shapes: [[1, 3, 8, 8]]
mlir_transform: model_transform.py --model_name $(name) --mlir $(workdir)/net.mlir
BM1684X:
  deploy:
    - model_deploy.py --mlir $(workdir)/net.mlir --quantize F16 --chip bm1684x --model $(workdir)/net_f16.bmodel
"""


@pytest.fixture(autouse=True)
def spec(write, monkeypatch):
    monkeypatch.delenv("DATASETS_DIR", raising=False)
    write("work/tag.py", PROGRAM)
    return write("benchmarks.yml", SPEC)


def states(db):
    return {row.plan.name: row.state for row in db.coverage().rows}


def names(cli, *words):
    return [row["name"] for row in cli("run", "spec", "--dry-run", "--format", "json", *words).rows]


def test_the_values_and_the_files_are_the_harnesss(cli, db, folder):
    assert cli("run", "spec", "--benchmark", "tagger_pod4", "--log-dir", "out").code == 0
    one, two = json.loads((folder / "out/benchmark_results.json").read_text())["tagger_pod4"]
    assert one["results"] == {
        "throughput": {"mean": 40},
        "latency": {"mean": 2.5},
        "loss": {"final": 2.5},
        "double": {"max": 80},
        "total_compiling_time": {"mean": None},
    }
    assert (two["variant_name"], two["params"], two["exitcode"]) == ("tagger_pod4_batchsize_2", {"batchsize": "2"}, 0)
    assert (folder / "out/tagger_pod4_batchsize_1/stderr").read_text() == "rate 50 samples/sec\nloss 2.5\n"
    assert b'"tagger_pod4_batchsize_2","55.0","2.5",""\r\n' in (folder / "out/benchmark_results.csv").read_bytes()
    row = row_of(db.export("batch=1"))
    log = (folder / row["source"]).read_text().splitlines()
    assert [log[line - 1].split()[1] for line in row["sample_lines"]] == ["30", "10", "50"]
    assert (row["backend"], row["hardware"] == "IPU", db.coverage().headline) == (None, False, "2 of 4 measured")


def test_the_folder_adds_nothing_and_gives_the_same_runs_elsewhere(cli, db):
    cli("run", "spec", "--benchmark", "tagger_conv", "--runs", 2, "--log-dir", "v1.2/out")
    before = list(db.export())
    summary = db.ingest(".")
    assert (summary.added, summary.updated, list(db.export())) == (0, 0, before)
    with perfdb.open("other.db") as other:
        other.ingest("v1.2/out")
        kept = ("run", "metric", "hardware", "value", "samples")
        there, here = (sorted([row[key] for key in kept] for row in rows) for rows in (other.export(), before))
        assert there == here


def test_a_dry_run_lists_what_is_chosen_and_changes_nothing(cli, write, folder):
    write("more.yml", "reader:\n  cmd: echo later\nwriter:\n  cmd: echo\n")
    assert names(cli) == ["tagger_pod4_batchsize_1", "tagger_pod4_batchsize_2", "reader_batchsize_1"]
    assert "tagger_conv_batchsize_3" in names(cli, "--include-convergence")
    chosen = names(cli, "--spec", "benchmarks.yml", "more.yml", "--benchmark", "writer", "tagger_conv", "reader")
    assert chosen == ["writer", "tagger_conv_batchsize_3", "reader"]
    assert f"# tagger_pod4_batchsize_2, in work\n{PYTHON} tag.py 2\n" in cli("run", "spec", "--dry-run").out
    assert sorted(path.name for path in folder.iterdir()) == ["benchmarks.yml", "more.yml", "work"]


def test_missing_runs_only_what_coverage_lacks(cli, db):
    cli("run", "spec", "--benchmark", "tagger_pod4_batchsize_1")
    assert names(cli, "--missing", "--benchmark", "tagger_pod4") == ["tagger_pod4_batchsize_2"]
    done = cli("run", "spec", "--missing", "--benchmark", "tagger_pod4_batchsize_1")
    assert (done.code, done.err) == (0, "Nothing is missing.\n")


def test_a_dry_run_filters_plans_that_were_never_ingested(cli, db, write, folder):
    assert names(cli, "--where", "tagger batch=2") == ["tagger_pod4_batchsize_2"]
    assert "No plan matches batch=9" in cli("run", "spec", "--dry-run", "--where", "batch=9").err
    write("zoo/net/mlir.config.yaml", CONFIG.replace("[[1, 3, 8, 8]]", "[[1, 3, 8, 8], [4, 3, 8, 8]]"))
    write("perfdb.yaml", "run: {plans: {timing: 'echo {model_file}'}}")
    assert names(cli, "--spec", "zoo", "--where", "hw:bm1684x batch=4") == ["small-net-4x3x8x8 FP16"]
    assert not (folder / ".perfdb").exists()
    cli("run", "spec", "--benchmark", "tagger_pod4_batchsize_1")
    assert names(cli, "--spec", "zoo", "--where", "batch=4 host:any") == ["small-net-4x3x8x8 FP16"]
    assert "taken as never run" in cli("run", "spec", "--spec", "zoo", "--missing", "--dry-run").err
    assert db.coverage("small-net").rows == []


@pytest.mark.parametrize("first", [1, 12])
def test_a_launched_plan_shares_its_series_with_the_harnesss_rows(cli, db, write, first):
    write("zoo/net.config.yaml", f"name: net\nBM1684X:\n  fp_compile_options: bmnetp --shapes '[{first},9]'\n")
    lines = [f"Input 0) 'x' shape=[ {first} 9 ]", "net[a] stage[0], launch total time is 4000 us"]
    write("out", "".join(f"[BMRT][bmrt_test:7] INFO:{line}\n" for line in [*lines, "calculate  time(s): 0.004000"]))
    write("perfdb.yaml", "run: {plans: {timing: cat out}}")
    db.ingest(write("stats.csv", f"name,prec,shape,gops,time(ms),mac_utilization\nnet,FP32,{first}x9,2,2.000,50.00%\n"))
    cli("run", "spec", "--spec", "zoo")
    rows = list(db.export("metric=latency"))
    assert [row["params"] for row in rows] == [{"precision": "fp32", "batch_size": first, "input_shape": 9}] * 2
    assert len(db.coverage().rows[0].run_ids) == 2


def test_an_unset_variable_is_named_before_anything_runs(cli, folder):
    done = cli("run", "spec")
    assert (done.code, done.err) == (2, "DATASETS_DIR is not set. It is needed by reader.\nNothing was run.\n")
    assert not (folder / "work/words").exists()


def test_a_command_gets_no_shell_and_is_prepared_only_when_asked(cli, folder, monkeypatch):
    monkeypatch.setenv("DATASETS_DIR", "/data")
    assert cli("run", "spec", "--benchmark", "reader").code == 0
    assert (folder / "work/words").read_text() == repr(["--data", "/data/set", "a b", "&&", "--last", "mint"])
    assert not (folder / "work/prepared").exists()
    cli("run", "spec", "--benchmark", "reader", "--pre-run")
    assert (folder / "work/prepared").exists()


def test_each_entrys_requirements_are_installed_just_before_it_runs(cli, write, folder, monkeypatch):
    write("bin/python3", '#!/bin/sh\necho "$@" >> calls\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin", prepend=":")
    write("benchmarks.yml", "".join(f"{n}: {{cmd: python3 {n}.py, requirements_path: {n}.txt}}\n" for n in "ab"))
    cli("run", "spec", "--install-requirements")
    assert (folder / "calls").read_text() == "-m pip install -r a.txt\na.py\n-m pip install -r b.txt\nb.py\n"


def test_each_fault_is_a_failed_run_and_the_suite_goes_on(cli, write, folder):
    rule = "data: {throughput: {regexp: 'rate (\\S+)'}}"
    entries = {"slow": "sleep 60\n  timeout: 0.2", "absent": "no-such-program", "silent": "echo", "fine": "echo rate 4"}
    entries["crash"] = "sh -c 'for n in 1 2; do echo rate $n; done; exit 3'"
    write("benchmarks.yml", "".join(f"{name}:\n  cmd: {cmd}\n  {rule}\n" for name, cmd in entries.items()))
    done = cli("run", "spec", "--timeout", 30, "--log-dir", "out", "--format", "json")
    assert [one["failure"] for one in done.json["failures"]] == [
        "timed out after 0.2 s",
        "could not start: no-such-program: No such file or directory",
        "the harness found no value for throughput",
        "crashed: exit code 3",
    ]
    records = json.loads((folder / "out/benchmark_results.json").read_text())
    recorded = [(records[name][0]["exitcode"], records[name][0]["results"]["throughput"]["mean"]) for name in entries]
    assert (done.code, recorded) == (1, [(-9, None), (1, None), (1, None), (0, 4), (3, None)])


def test_mpirun_multiplies_the_throughput(db, write):
    write("benchmarks.yml", "net:\n  cmd: echo mpirun --np 4 rate 5\n  data: {throughput: {regexp: 'rate (\\S+)'}}\n")
    assert row_of(db.run(*db.spec_suite().launches, runs=1).records())["value"] == 20


@pytest.mark.parametrize("rule", ["", "data: {throughput: {regexp: 'throughput: (\\S+)'}}"])
def test_a_run_is_an_ipus_only_under_the_sdk(db, write, monkeypatch, rule):
    write("printed", "Graph compilation: 100%\nthroughput: 8 samples/sec\n")
    write("benchmarks.yml", f"net_pod4:\n  cmd: cat printed\n  {rule}\n")

    def is_ipu():
        return row_of(db.run(*db.spec_suite().launches, runs=1).records())["hardware"] == "IPU"

    monkeypatch.delenv("POPLAR_SDK_ENABLED", raising=False)
    assert not is_ipu()
    monkeypatch.setenv("POPLAR_SDK_ENABLED", "/opt/sdk-3.1/poplar")
    assert is_ipu()


def test_a_spec_is_compared_across_commits(cli, git, write):
    write("benchmarks.yml", f"train:\n  cmd: {PYTHON} bench.py\n")
    first, last = commit_costs(git, [1, 1.3])
    done = cli("run", "spec", "--commit", f"{first}..{last}", "--runs", 2, "--format", "json")
    assert row_of(done.rows)["change"] == pytest.approx(1 / 1.3 - 1, abs=0.03)


def test_a_model_entry_sweeps_its_parameters_under_the_entrys_name(db, write):
    write("benchmarks.yml", "text:\n  torch: bert-tiny --threads 1\n  seq_len: 16\n  parameters: {batchsize: '1,4'}\n")
    launch = db.spec_suite().launches[1]
    asked = {"batch_size": 4, "seq_len": 16, "threads": 1}
    assert (launch.benchmark, launch.backend, {key: launch.params[key] for key in asked}) == ("text", "torch", asked)


def test_a_rows_command_comes_from_the_disk_and_never_from_the_database(db, spec, tmp_path_factory):
    db.ingest("benchmarks.yml")
    row, *_, needy = db.coverage().rows
    spec.write_text(SPEC.replace("tag.py {batchsize}", "tag.py {batchsize} today"))
    launch, _ = Workbench(db).plan_launch(row)
    db.run(launch, runs=1)
    assert (launch.argv[-1], states(db)[row.plan.name]) == ("today", "measured")
    assert Workbench(db).plan_launch(needy) == (None, "DATASETS_DIR is not set. It is needed by reader.")
    moved = spec.rename(tmp_path_factory.mktemp("elsewhere") / spec.name)
    assert "no longer on disk" in Workbench(db).plan_launch(row).reason
    db.ingest(moved)
    assert "outside this project" in Workbench(db).plan_launch(db.coverage().rows[0]).reason


def test_a_plan_with_no_command_is_launched_once_the_settings_give_one(cli, db, write):
    write("zoo/net/mlir.config.yaml", CONFIG)
    assert "run.plans.timing in perfdb.yaml" in cli("run", "spec", "--spec", "zoo").err
    write(
        "perfdb.yaml",
        "run:\n  plans:\n    timing: |\n      echo '{model_file}' 'throughput: {batch_size} samples/sec'\n",
    )
    assert cli("run", "spec", "--spec", "zoo", "--missing").code == 0
    (row,) = db.coverage("hw:bm1684x").rows
    assert (row.state, cli("run", "spec", "--spec", "zoo", "--dry-run").out.count("net_f16.bmodel")) == ("measured", 1)
    repeat = shlex.split(row_of(db.export())["env"]["command"])
    assert len(names(cli, *repeat[3:])) == 1


def test_a_plans_value_cannot_become_shell_syntax(cli, write):
    write("zoo/net/mlir.config.yaml", CONFIG.replace("small-net", "net;touch_x"))
    write("perfdb.yaml", "run:\n  plans:\n    timing: sh -c 'echo {benchmark}'\n")
    done = cli("run", "spec", "--spec", "zoo")
    assert (done.code, "shell syntax" in done.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "words", "complaint"),
    [
        (SPEC, ("--benchmark", "tagger_pod"), "Did you mean tagger_pod4?"),
        (SPEC, ("--spec", "absent.yml"), "absent.yml cannot be read"),
        ("a: {cmd: echo, location: gone}", (), "There is no folder"),
        ("a: {cmd: echo 'b}", (), "a: its cmd cannot be split"),
        ("a: {cmd: echo, data: {b: {regexp: '('}}}", (), "a: "),
        ("a: {notebook: b.ipynb}", (), "it is a notebook"),
        ("a: {torch: bert-tiny --batch 2}", (), "Did you mean --batch-size?"),
        ("a: 1", (), "declares no benchmark"),
    ],
)
def test_a_bad_call_says_what_is_wrong(cli, spec, text, words, complaint):
    spec.write_text(text)
    done = cli("run", "spec", *words)
    assert (done.code, complaint in done.err) == (2, True), done.err
