"""Runs of different setups never share a series at one commit, and repeats always do."""

import itertools
import shlex

import pytest
from logs import row
from parsing import SAMPLES

import perfdb

_VALUES = itertools.count(1)


@pytest.fixture
def put(write):
    """put(path, ...): a file of one run, with a value of its own."""
    return lambda path, **fields: write(f"logs/{path}", [row(1 + next(_VALUES) / 1000, **fields)])


def params_by_source(db):
    return {one["source"].removeprefix("logs/"): one["params"] for one in db.export()}


def histories(db):
    found = {}
    for one in db.export():
        found.setdefault(" ".join(f"{key}={value}" for key, value in one["params"].items()), []).append(one["commit"])
    return {params: sorted(commits, key=str) for params, commits in found.items()}


@pytest.mark.parametrize(
    "setups",
    [
        {
            "net__rocm6_4_4__fa1.log": "rocm6_4_4",
            "net__rocm-7_2_3__fa1.log": "rocm-7_2_3",
            "net__vulkan__fa1.log": "vulkan",
        },
        {"results_card/net.log": None, "results_card-uv+pl/net.log": "uv+pl"},
        {"eager/2026-03-01/run1.log": "eager", "eager/2026-03-02/run2.log": "eager", "graph/run1.log": "graph"},
        {"zero1.log": "zero1", "zero2.log": "zero2", "zero3.log": "zero3"},
        {"threads_1.log": "threads_1", "threads_2.log": "threads_2", "threads_3.log": "threads_3"},
        {"net_1.log": 1, "net_2.log": 2, "net_4.log": 4},
        {"cache_on_graph_off.log": "cache_on_graph_off", "cache_off_graph_on.log": "cache_off_graph_on"},
        {"big_then_small.log": "big_small", "small_then_big.log": "small_big"},
        {"net_rank8.log": "rank8", "net_rank64.log": "rank64"},
        {"engine.log": None, "engine-nightly.log": "nightly"},
        {"train/net.log": "train", "eval/net.log": "eval"},
    ],
)
def test_a_difference_in_the_path_makes_setups(db, put, setups):
    for path in setups:
        put(path)
    db.ingest("logs")
    assert params_by_source(db) == {path: {"setup": label} if label else {} for path, label in setups.items()}


@pytest.mark.parametrize(
    "paths",
    [
        "02-08-2024_18-14-37.txt 15-08-2024_22-47-58.txt",
        "2026-03-01/net.log 2026-03-02/net.log latest/net.log",
        "slurm-88.out slurm-4127.out net.sh.o731204",
        "net_seed0.log net_seed42.log net_run7.log net_trial_3.log net_retry.log",
        "node07/net.log node12/net.log ip-10-0-0-1/net.log",
        "net.log net_1.log net_2.log",
        "net.log|net (1).log",
        "out1.txt out2.txt",
        "results-17.txt results-43.txt",
        "sweep_1.log sweep_2.log sweep_3.log",
        "net_rank0.log net_rank1.log",
        "nightly-41/net.log nightly-57/net.log",
        "monday/net.log tuesday/net.log",
        "shard-1/net.log shard-2/net.log",
        "3f9c2a7be1d04c55a1b2c3d4e5f60718/net.log 0a1b2c3d4e5f60718293a4b5c6d7e8f9/net.log",
    ],
)
def test_dates_numbers_of_runs_seeds_and_hosts_make_repeats(db, put, paths):
    for path in paths.split("|" if "|" in paths else " "):
        put(path)
    assert not db.ingest("logs").setups
    assert list(histories(db)) == [""]


def test_files_with_other_metrics_share_no_series_and_need_no_param(db, put):
    put("speed.log")
    put("quality.log", metric="accuracy", unit="%")
    db.ingest("logs")
    assert list(histories(db)) == [""]


def test_two_versions_of_a_library_at_one_commit_are_two_setups(db, write):
    log = (SAMPLES / "trtexec/v10.log").read_text()
    write("logs/run1.log", log)
    write("logs/run2.log", log.replace("v100300", "v8601"))
    db.ingest("logs", commit="v1")
    assert sorted(params["tensorrt"] for params in params_by_source(db).values()) == ["10.3.0", "8.6.1"]
    assert len({one["params"]["tensorrt"] for one in db.matrix().records()}) == 2


def test_as_few_settings_as_will_do_become_params(db, put):
    put("run1.log", backend="torch", env={"torch": "2.5.1", "cuda": "12.1.0", "host": "a", "seed": "1"})
    put("run2.log", backend="torch", env={"torch": "2.6.0", "cuda": "12.4.0", "host": "b", "seed": "2"})
    put("run3.log", backend="torch", env={"torch": "2.6.0", "cuda": "12.4.0", "host": "c", "start_time": "10:00"})
    db.ingest("logs")
    assert [*params_by_source(db).values()] == [{"torch": "2.5.1"}, {"torch": "2.6.0"}, {"torch": "2.6.0"}]


def test_a_command_line_is_compared_by_its_words_less_seeds_and_outputs(db, put):
    put("run1.log", env={"command": "bench --seed 1 --output-json /tmp/a.json --model m"})
    put("run2.log", env={"command": "bench --seed 2 --output-json /tmp/b.json --model m"})
    put("run3.log", env={"command": "bench --seed 3 --output-json /tmp/c.json --model m --fuse"})
    db.ingest("logs")
    assert [*params_by_source(db).values()] == [{}, {}, {"command": "fuse"}]


def test_a_setting_that_only_some_runs_print_makes_a_setup(db, put):
    put("run1.log")
    put("run2.log", env={"sparsity": "force"})
    db.ingest("logs")
    assert [*params_by_source(db).values()] == [{}, {"sparsity": "force"}]


def test_an_upgrade_from_one_commit_to_the_next_stays_one_history(db, put):
    put("v1.0/rocm6.log", env={"torch": "2.5.1"})
    put("v1.1/rocm7.log", env={"torch": "2.6.0"})
    db.ingest("logs")
    assert histories(db) == {"": ["v1.0", "v1.1"]}


def test_upgrades_stay_one_history_beside_a_trial_of_a_newer_version(db, put):
    for commit, version in [("v1.0", "2.4.0"), ("v1.1", "2.5.1"), ("v1.2", "2.5.1")]:
        put(f"{commit}/run1.log", env={"torch": version})
    put("v1.2/run2.log", env={"torch": "2.6.0"})
    db.ingest("logs")
    assert histories(db) == {"torch=2.4.0..2.5.1": ["v1.0", "v1.1", "v1.2"], "torch=2.6.0": ["v1.2"]}
    (compared,) = db.compare(by="torch=2.5.1..2.6.0").records()
    assert compared["base"] and compared["head"]


def test_a_setup_keeps_its_history_when_a_sibling_appears(each_engine, db, put):
    put("v1.0/eager/net.log")
    db.ingest("logs")
    put("v1.1/eager/net.log")
    put("v1.1/graph/net.log")
    db.ingest("logs")
    assert histories(db) == {"setup=eager": ["v1.0", "v1.1"], "setup=graph": ["v1.1"]}
    db.rm("setup=graph")
    assert histories(db) == {"": ["v1.0", "v1.1"]}


def test_the_order_of_arrival_and_the_way_in_do_not_matter(put, folder):
    paths = ["v1.0/a_eager.log", "v1.1/a_eager.log", "v1.1/a_graph.log", "v1.1/b_graph.log"]
    for path in paths:
        put(path)
    outcomes = []
    for index, order in enumerate(list(itertools.permutations(paths))[::5]):
        with perfdb.open(f"{index}.db") as db, perfdb.open(f"{index}-other.db") as other:
            for path in order[:2]:
                db.ingest(f"logs/{path}")
            other.ingest([f"logs/{path}" for path in order[2:]])
            db.merge(f"{index}-other.db")
            assert (db.ingest("logs").added, db.reingest().updated) == (0, 0)
            outcomes.append(params_by_source(db))
    assert all(outcome == outcomes[0] for outcome in outcomes)
    assert outcomes[0]["v1.0/a_eager.log"] == {"setup": "a_eager"}


def test_an_export_brings_its_setups_along_and_adds_nothing_at_home(db, put, write):
    put("eager.log")
    put("graph.log")
    db.ingest("logs")
    write("all.jsonl", list(db.export()))
    summary = db.ingest("all.jsonl")
    assert (summary.added, summary.updated) == (0, 0)
    with perfdb.open("other.db") as other:
        other.ingest("all.jsonl")
        assert params_by_source(other) == params_by_source(db)


def test_the_folder_that_ingest_runs_in_does_not_matter(db, put, folder):
    put("eager/net.log")
    put("graph/net.log")
    put("graph/net_again.log")
    db.ingest("logs/graph/net_again.log")
    for name in ("eager", "graph"):
        with perfdb.open(folder=folder / "logs" / name) as inside:
            inside.ingest("net.log")
    assert histories(db).keys() == {"setup=eager", "setup=graph"}


def test_a_large_database_looks_only_at_the_commits_that_were_written_to(db, put, monkeypatch):
    monkeypatch.setattr("perfdb.writes.setups.apply._WORTH_A_BOOKMARK", 0)
    put("v1.0/eager.log")
    put("v1.1/eager.log")
    db.ingest("logs")
    put("v1.1/graph.log")
    db.ingest("logs")
    assert histories(db) == {"setup=eager": ["v1.0", "v1.1"], "setup=graph": ["v1.1"]}


def offered(output, ending):
    (line,) = (line for line in output.splitlines() if line.endswith(ending))
    return shlex.split(line.partition(": perfdb ")[2])


def test_the_summary_says_what_was_told_apart_and_its_commands_work(cli, db, put):
    put("morning.log")
    put("evening.log")
    summary = cli("ingest", "logs").out
    assert "setup=evening, morning, from the paths of net" in summary

    assert cli(*offered(summary, "--name KEY")[:-1], "shift").code == 0
    put("noon.log")
    db.ingest("logs")
    assert histories(db).keys() == {"shift=morning", "shift=evening", "shift=noon"}
    assert [one["value"] for one in cli("setups", "--format", "json").rows] == ["evening", "morning", "noon"]

    assert cli("setups", "--undo").code == 0
    assert cli(*offered(summary, "--repeats")).code == 0
    assert histories(db) == {"": [None, None], "setup=noon": [None]}


def test_a_choice_travels_with_merge_and_holds_for_later_runs(db, put):
    put("run1.log", env={"tracer": "x"})
    put("run2.log", env={"tracer": "y"})
    db.ingest("logs")
    db.setups("tracer:*", repeats=True)
    put("run3.log", env={"tracer": "z"})
    with perfdb.open("other.db") as other:
        other.ingest("logs")
        other.merge(db.name)
        assert list(histories(other)) == [""]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--name", "size"], "already have a param called size"),
        (["--name", "commit"], "commit is not a param"),
        (["--name", "a b"], "cannot name a param"),
        (["--name", "x", "--repeats"], "only one of"),
        (["other", "--repeats"], "None of these runs"),
        (["--undo"], "No choice was made"),
    ],
)
def test_a_choice_that_cannot_apply_is_refused(cli, db, put, words, message):
    put("eager.log", params={"size": 7})
    put("graph.log", params={"size": 7})
    db.ingest("logs")
    outcome = cli("setups", *words)
    assert (outcome.code, message in outcome.err) == (2, True)


CRASH = "&&&& RUNNING TensorRT.trtexec [TensorRT v100300] # trtexec\nSegmentation fault (core dumped)\n"


@pytest.mark.parametrize(
    ("crashed", "benchmark"),
    [
        ("heron__sparse.log", "heron"),
        ("other_try__dense.log", "other_try_dense"),
        ("egret__dense.log", "egret_dense"),
    ],
)
def test_a_crashed_run_takes_the_benchmark_of_its_siblings_only(db, write, crashed, benchmark):
    write(f"logs/{crashed}", CRASH)
    db.ingest("logs")
    write("logs/heron__dense.log", (SAMPLES / "trtexec/v10.log").read_text())
    db.ingest("logs")
    assert {one["benchmark"] for one in db.export("is:failed")} == {benchmark}
    assert db.reingest().updated == 0


def test_builds_that_other_models_ran_side_by_side_are_no_upgrade(db, put):
    for model, commit in (("small", "v1"), ("large", "v2")):
        put(f"{model}__rocm6_4_4.log", benchmark=model, commit=commit)
        put(f"{model}__rocm7_2_3.log", benchmark=model, commit="v1")
        put(f"{model}__vulkan.log", benchmark=model, commit="v1")
    db.ingest("logs")
    assert {params["setup"] for params in params_by_source(db).values()} == {"rocm6_4_4", "rocm7_2_3", "vulkan"}


def llama_table(build):
    heading = "| model | backend | test | t/s |\n| --- | --- | ---: | ---: |\n"
    test = f"| wren 7B Q4_0 | ROCm | pp512 | {600 + next(_VALUES)}.00 ± 1.00 |"
    return f"{heading}{test}\n\nbuild: {build:x}abcdef ({build})\n"


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        ("wren-upstream.md wren-fork.md", ["fork", "upstream"]),
        ("rocm-7-nightly.md rocm-7.md vulkan.md", ["rocm-7", "rocm-7_nightly", "vulkan"]),
        ("b7000.md b7001.md", []),
        ("rocm6_4.md rocm7_2.md", []),
        ("master.md faster-tiles.md", []),
        ("2026-03-01/wren.md 2026-03-02/wren.md", []),
    ],
)
def test_builds_that_each_ran_at_their_own_commit_are_setups_unless_they_read_as_a_history(db, write, paths, labels):
    for build, path in enumerate(paths.split(), 7000):
        db.ingest(write(f"logs/{path}", llama_table(build)))
    assert sorted(params["setup"] for params in params_by_source(db).values() if "setup" in params) == labels
    assert len(db.matrix().records()) == (len(labels) or 1)
    assert not db.changes().records()


def test_setups_that_are_measured_at_each_build_keep_their_histories(db, write):
    for build, setup in itertools.product((7000, 7001), ("eager", "graph")):
        write(f"logs/b{build}/{setup}.md", llama_table(build))
    db.ingest("logs")
    assert [len(commits) for commits in histories(db).values()] == [2, 2]


@pytest.mark.parametrize(("params", "series"), [({"devices": 1}, 1), ({}, 2)])
def test_the_size_of_a_named_machine_is_no_setup_once_the_run_states_its_own(db, put, params, series):
    put("cloud_1x_east_H100_10-0-0-7/net.log", params=params)
    put("cloud_8x_east_H100_10-0-0-9/net.log", params=params)
    db.ingest("logs")
    assert len(histories(db)) == series
