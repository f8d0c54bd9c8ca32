"""The Python API, and docs/python.md."""

import dataclasses
import inspect
import math
import re
import subprocess
import sys

import numpy
import pandas
import pytest
from manual import ROOT, blocks

import perfdb
from perfdb.cli.help import SECTIONS

PAGE = (ROOT / "docs/python.md").read_text()
PUBLIC = {name for name in dir(perfdb.Database) if not name.startswith("_")}


def table(title):
    """For each row, the names in its first cell and in its second."""
    lines = PAGE.partition(f"### {title}\n")[2].partition("\n#")[0].splitlines()
    return [[re.findall(r"`(\w+)`", cell) for cell in line.split("|")[1:3]] for line in lines if line.startswith("| `")]


def test_the_examples_run(db):
    exec("\n".join(blocks(PAGE, "python")), {})
    assert {one["benchmark"] for one in db.export()} == {"sort", "tagger", "echo"}


def test_the_page_lists_just_what_is_public():
    assert {name for names, _ in table("Methods of Database") for name in names} == PUBLIC
    assert {name for names, _ in table("Names in perfdb") for name in names} == set(perfdb.__all__)


def test_every_promised_attribute_exists():
    for names, attributes in table("Names in perfdb"):
        for offered in (getattr(perfdb, name) for name in names):
            fields = [field.name for field in dataclasses.fields(offered)] if dataclasses.is_dataclass(offered) else []
            assert set(attributes) <= {*dir(offered), *fields}


def test_each_command_is_a_method_that_is_explained_and_gives_a_public_type():
    assert {name for names in SECTIONS.values() for name in names} - PUBLIC == {"tui"}
    for method in filter(inspect.isfunction, (getattr(perfdb.Database, name) for name in PUBLIC - {"close", "export"})):
        assert method.__doc__
        assert method.__annotations__["return"].removeprefix("list[").removesuffix("]") in perfdb.__all__


def test_importing_perfdb_loads_nothing_more_and_an_unknown_name_is_an_error():
    script = "import sys, perfdb; print(*sorted(name for name in sys.modules if name.startswith('perfdb.')))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["perfdb.errors"]
    assert not hasattr(perfdb, "Databse")


def test_record_stores_one_run_with_its_samples_in_base_units(db):
    results = {"latency": numpy.array([90, 4, 6, 5], numpy.float32), "loss": (9, 3, 2, 1), "depth": numpy.int64(7)}
    summary = db.record(
        "net", results, units={"latency": "ms"}, better={"depth": "lower"}, warmup=1, env={"torch": 2.6}, commit="v1"
    )
    rows = {one["metric"]: one for one in db.export()}
    assert [*{one["run"] for one in rows.values()}] == summary.run_ids
    assert [rows["latency"][key] for key in ("value", "samples", "warmup")] == [0.005, [0.09, 0.004, 0.006, 0.005], 1]
    assert (rows["loss"]["value"], rows["depth"]["value"], rows["depth"]["better"]) == (1, 7, "lower")
    assert (rows["loss"]["env"], bool(rows["loss"]["time"])) == ({"torch": "2.6"}, True)


def test_equal_records_are_two_runs_and_odd_values_survive(db):
    for _ in range(2):
        db.record("net", {"loss": math.nan, "latency": math.inf})
    values = [one["value"] for one in db.export()]
    assert (len(values), sum(map(math.isnan, values)), values.count(math.inf)) == (4, 2, 2)


def test_a_failure_is_recorded_with_no_results(db):
    db.record("net", {}, failure="out of memory")
    assert [(one["status"], one["failure"]) for one in db.export()] == [("failed", "out of memory")]


def test_a_record_of_uncommitted_changes_does_not_pass_for_the_commit(db, git, write):
    write("net.py", "1"), git("add", "net.py"), git.commit()
    db.record("net", {"latency": 1}, commit="HEAD")
    write("net.py", "2")
    db.record("net", {"latency": 9}, commit="HEAD")
    assert [one["value"] for one in db.history("net").records()] == [1]
    assert db.compare("HEAD..HEAD-dirty").records()[0]["head"]["value"] == pytest.approx(9)


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        ({}, {}, "needs results"),
        ({"loss": 1, "latency": "fast"}, {}, "latency is 'fast'"),
        ({"latency": None}, {}, "latency is None"),
        ({"latency": [[1, 2]]}, {}, "list of samples"),
        ({"latency": [1, 2]}, {"warmup": 2}, "none is left"),
        ({"latency": [1, 2]}, {"warmup": -1}, "count of samples"),
        ({"latency": 1}, {"units": {"latancy": "ms"}}, "Did you mean latency"),
        ({"latency": 1}, {"units": "ms"}, "units is 'ms'; give a mapping"),
        ({"latency": 1}, {"params": ["batch_size"]}, "give a mapping"),
        (4.1, {}, "results is 4.1"),
        ({"latency": 1}, {"better": {"latency": "less"}}, "higher or lower"),
    ],
)
def test_a_faulty_record_stores_nothing(db, folder, results, options, message):
    with pytest.raises(perfdb.UsageError, match=message):
        db.record("net", results, **options)
    assert not (folder / ".perfdb").exists()


def test_every_answer_becomes_a_data_frame(db):
    for commit in ("v1", "v2"):
        db.record("net", {"throughput": 5}, params={"batch_size": 2}, hardware="L4", commit=commit)
    for answer in (db.list(), db.history("net"), db.show("net"), db.matrix(), db.compare("v1..v2"), db.check("v2")):
        assert set(pandas.DataFrame(answer.records())["benchmark"]) == {"net"}


@pytest.mark.parametrize("given", [41, "41", [41], numpy.array([41.0])])
def test_add_takes_a_lone_value_as_one_run(db, given):
    db.add("net", "latency", given, commit=7)
    assert [(one["value"], one["commit"]) for one in db.export()] == [(41, "7")]


def test_a_list_serves_wherever_several_paths_or_launches_do(db, write, folder):
    write("a.log", "throughput: 1 samples/sec\n"), write("b.log", "throughput: 2 samples/sec\n")
    assert db.ingest(folder.glob("*.log")).added == 2
    assert len(db.run([db.command_launch(["true"], benchmark="idle")], runs=1).outcomes) == 1
    with perfdb.open("other.db") as other:
        assert other.merge([db.name]).added == 3


def test_an_exception_serves_as_a_failure(db):
    db.record("net", {}, failure=RuntimeError("oom"))
    assert next(db.export())["failure"] == "RuntimeError: oom"


@pytest.mark.parametrize("where", [None, ["net", "latency"], 7])
@pytest.mark.parametrize("method", ["list", "history", "changes", "matrix", "sources", "coverage", "rm"])
def test_a_filter_that_is_no_string_is_a_usage_error(db, method, where):
    db.add("net", "latency", 1)
    with pytest.raises(perfdb.UsageError, match="filter"):
        getattr(db, method)(where)
