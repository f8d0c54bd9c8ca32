"""The histories that asv and github-action-benchmark keep."""

import json

import pytest
from parsing import SAMPLES, parse_file, parse_text, values

ASV = json.loads((SAMPLES / "asv/5eed5eed-virtualenv-py3.12.json").read_text())
DATA_JS = (SAMPLES / "gab-datajs/data.js").read_text()


def asv(results, **fields):
    return json.dumps(ASV | {"results": results} | fields)


def data_js(*entries, suite="Benchmark"):
    return f"window.BENCHMARK_DATA = {json.dumps({'lastUpdate': 1, 'entries': {suite: entries}})};"


def entry(benches, tool="go", commit="aa11" * 10, date=1736000000000, **facts):
    benches = [dict(zip(("name", "value", "unit"), bench, strict=True)) for bench in benches]
    return {"commit": {"id": commit, **facts}, "date": date, "tool": tool, "benches": benches}


def history(cli, name):
    return [(row["commit"][:4], row["value"], row["runs"]) for row in cli("history", name, "--format", "json").rows]


def test_asv_cases_vary_last_param_fastest_and_null_fails_and_nan_is_skipped(write):
    write("results/benchmarks.json", json.dumps({"io.Read.time_parse": {"param_names": ["rows", "kind"]}}))
    *cases, memory = parse_file(write("results/bench-box/a.json", json.dumps(ASV))).runs
    assert [(run.params["rows"], run.params["kind"], run.status, values(run)) for run in cases] == [
        ("10", "csv", "ok", {"latency": 0.25}),
        ("1000", "csv", "failed", {}),
        ("1000", "json", "ok", {"latency": 2}),
    ]
    assert values(memory) == {"memory_rss": 52e6}
    assert (memory.commit.time, memory.time) == (1740000000, 1740000700)
    assert memory.params == {"machine": "bench-box", "environment": "virtualenv-py3.12"}


def test_an_asv_environments_axes_are_params_and_its_package_list_is_short():
    def params(**fields):
        return parse_text(
            asv({"a.time_x": [[1]]}, env_name="conda-py3.12-numpy2.1-scipy-MODEfast", **fields)
        ).run.params

    both = params(requirements={"numpy": "2.1", "scipy": ""}, env_vars={"MODE": "fast"})
    assert (both["numpy"], both["MODE"], both["environment"][:-4]) == ("2.1", "fast", "conda-py3.12-")
    assert params(requirements={"numpy": "2.2", "scipy": ""})["environment"] == both["environment"]
    assert params(requirements={"numpy": "2.1"})["environment"] != both["environment"]


def test_asv_version_1():
    results = {"a.time_x": 0.5, "a.mem_y": {"result": [8, 16], "params": [["1", "2"]]}, "a.time_z": None}
    file = {"commit_hash": "ab" * 20, "params": {"cpu": "4-core unknown"}, "python": "2.7", "results": results}
    runs = parse_text(json.dumps(file)).runs
    assert [values(run) for run in runs] == [{"latency": 0.5}, {"memory": 8}, {"memory": 16}, {}]
    assert (runs[2].params["param1"], runs[2].hardware, runs[3].status) == ("2", "CPU", "failed")


def test_an_asv_track_has_its_declared_unit_and_no_direction(write):
    write("benchmarks.json", json.dumps({"a.track_accuracy": {"type": "track", "unit": "percent"}}))
    (result,) = parse_file(write("box/a.json", asv({"a.track_accuracy": [[91.5]]}))).run.results
    assert (result.metric, result.unit, result.better) == ("accuracy", "%", None)


def test_asv_paths_lose_what_belongs_to_the_machine():
    axis = ["PosixPath('/srv/a/mesh.nc')", "WindowsPath('C:/data/b/mesh.nc')", "'/srv/a/flat.nc'", "1", "'1'"]
    runs = parse_text(asv({"a.time_x": [[1, 2, 3, 4, 5], [axis]]})).runs
    assert [run.params["param1"] for run in runs] == ["a/mesh.nc", "b/mesh.nc", "flat.nc", "1", "1 (2)"]


def test_asv_values_that_do_not_fit_their_params_are_left_out():
    parsed = parse_text(asv({"a.time_x": [[1, 2, 3], [["1", "2"]]], "a.time_y": [[4]]}))
    assert parsed.run.benchmark == "a.time_y"
    assert "3 values for 2 cases" in parsed.warnings[0]


def test_an_asv_history_keeps_its_order_and_a_rewritten_file_adds_only_what_is_new(cli, write):
    write("results/box/1.json", asv({"a.time_x": [[2.0]]}, commit_hash="11aa" * 10, date=1740090000000))
    write("results/box/2.json", asv({"a.time_x": [[1.0]]}, commit_hash="ffaa" * 10))
    cli("ingest", "results")
    write("results/box/2.json", asv({"a.time_w": [[5.0]], "a.time_x": [[1.0]]}, commit_hash="ffaa" * 10))
    write("results/html/graphs/summary/a.time_x.json", "[[0, 1.0], [1, 2.0]]")
    write("results/html/index.json", json.dumps({"params": {}, "revision_to_hash": {"0": "ffaa" * 10}}))
    cli("ingest", "results")
    assert history(cli, "a.time_x") == [("ffaa", 1, 1), ("11aa", 2, 1)]
    assert history(cli, "a.time_w") == [("ffaa", 5, 1)]


def test_two_asv_machines_with_one_cpu_are_not_pooled(cli, write):
    for name in ("left", "right"):
        write(f"results/{name}/1.json", asv({"a.time_x": [[1.0]]}, params=ASV["params"] | {"machine": name}))
    cli("ingest", "results")
    assert len(cli("list", "--format", "json").rows) == 2


def test_custom_json_takes_a_direction_only_from_a_clear_unit():
    results = [run.results[0] for run in parse_file("gab-custom/output.json").runs]
    assert [(result.value, result.unit, result.better) for result in results] == [
        (0.4125, "s", "lower"),
        (880, "requests/s", "higher"),
        (12e6, "B", None),
    ]


def test_data_js_keeps_subjects_but_no_people():
    runs = parse_text(DATA_JS).runs
    assert runs[0].commit.subject == "Tune the lexer"
    assert "Some Author" not in repr(runs)
    assert "@" not in repr(runs)


def test_a_longer_data_js_adds_only_its_new_entries_whatever_their_unit(cli, write):
    whole = json.loads(DATA_JS.partition(" = ")[2])["entries"]["Benchmark"]
    cli("ingest", write("data.js", data_js(whole[0])))
    cli("ingest", write("data.js", DATA_JS))
    assert history(cli, "lex") == [("f1f1", 9.5e-7, 1), ("a2a2", 1.25e-6, 1)]


def test_commits_that_share_a_timestamp_follow_the_order_of_their_runs(cli, write):
    entries = [
        entry(
            [("lex", value, "ns")], "cargo", name * 10, 1736000000000 + value * 1000, timestamp="2025-01-01T00:00:00Z"
        )
        for value, name in enumerate(("ee11", "aa22", "cc33"), 1)
    ]
    cli("ingest", write("data.js", data_js(*entries)))
    assert [commit for commit, _, _ in history(cli, "lex")] == ["ee11", "aa22", "cc33"]


@pytest.mark.parametrize(
    ("tool", "unit", "better"),
    [
        ("jmh", "ops/s", "higher"),
        ("customBiggerIsBetter", "points", "higher"),
        ("cargo", "B", "lower"),
        ("", "B", None),
    ],
)
def test_a_clear_unit_comes_before_the_tools_direction(tool, unit, better):
    assert parse_text(data_js(entry([("x", 3, unit)], tool))).run.results[0].better == better


@pytest.mark.parametrize(
    "later", [[], [("BenchmarkX - ns/op", 5, "ns/op"), ("BenchmarkX - B/op", 64, "B/op")]], ids=["old", "new"]
)
def test_the_benches_of_one_go_line_are_one_run(later):
    run = parse_text(data_js(entry([("BenchmarkX", 5, "ns/op\t 64 B/op"), *later]), suite="A100 nightly")).run
    assert (run.benchmark, values(run)) == ("BenchmarkX", {"latency": 5e-9, "allocated_bytes": 64})
    assert (run.hardware, run.params) == ("A100", {"suite": "A100 nightly"})


def test_a_name_that_comes_back_in_an_entry_is_no_repeat():
    runs = parse_text(data_js(entry([(name, 5, "ns/op") for name in "AABA"]))).runs
    assert [run.params.get("occurrence") for run in runs] == [None, None, None, 2]


def test_asvs_machine_file_is_not_listed_as_holding_nothing(cli, write):
    write("results/box/1.json", asv({"a.time_x": [[2.0]]}))
    write("results/box/machine.json", json.dumps({"machine": "box", "version": 1}))
    done = cli("ingest", "results")
    assert "machine.json" not in done.out + done.err
