"""Profiles are stored with their runs, and follow them."""

import itertools
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from logs import row, steps
from traces import NET, host_trace, op, slower, span, trace

import perfdb
from perfdb.store.schema import upgrade
from perfdb.store.store import connect

CAUSE = "aten::addmm in fc1"


@pytest.fixture
def logs(write):
    """Two commits of a benchmark that gets slower, each with a profile, beside one that does not change."""
    for commit, ops, level in (("v1.0", NET, 1.0), ("v1.1", slower(), 1.4)):
        write(f"logs/{commit}/net.jsonl", [row(level + n / 1000) for n in range(6)])
        write(f"logs/{commit}/other.log", steps(10, 10 + level / 1000))
        write(f"logs/{commit}/net.pt.trace.json", host_trace(ops))


def cause(db, where="net"):
    return db.why("v1.0..v1.1", where=where).causes[0].name


def stored(db):
    return int(db.doctor().database["profiles"])


@pytest.mark.parametrize("order", list(itertools.permutations(["*.json", "*.jsonl", "*.log"])))
def test_a_profile_joins_its_log_in_any_order_and_only_once(db, logs, folder, order):
    added = [db.ingest(sorted(folder.glob(f"logs/*/{pattern}"))) for pattern in order]
    assert (sum(one.profiles for one in added), sum(one.added for one in added)) == (2, 14)
    assert (db.ingest("logs").profiles, db.ingest("logs").known_files) == (0, 6)
    explanation = db.why("v1.0..v1.1")
    assert (explanation.workload.benchmark, explanation.causes[0].name) == ("net", CAUSE)
    assert db.show("net").profiles == ["logs/v1.1/net.pt.trace.json"]
    with pytest.raises(perfdb.UsageError, match=r"other has no profile at v1\.0 or v1\.1"):
        db.why("v1.0..v1.1", where="other")


def test_profiles_follow_their_runs_through_edit_reingest_merge_and_rm(each_engine, db, logs, folder):
    with perfdb.open("theirs.db") as theirs:
        theirs.ingest("logs")
        shutil.rmtree(folder / "logs/v1.0")
        db.merge("theirs.db"), db.merge("theirs.db"), db.reingest()
        db.edit("net", {"benchmark": "mesh"})
        assert (cause(db, "mesh"), stored(db), db.doctor().faults) == (CAUSE, 2, [])
        db.rm("mesh commit=v1.1")
        db.ingest("logs"), db.merge("theirs.db"), theirs.merge(each_engine)
        assert (stored(db), stored(theirs), db.doctor().faults) == (1, 1, [])


def test_a_path_that_each_commit_overwrites_gives_each_run_its_own_profile(db, write):
    for time, commit, ops in ((1000, "v1.0", NET), (2000, "v1.1", slower())):
        for file in write("out/profiles/trace.json", host_trace(ops)), write("out/net.log", steps(1e6 / time)):
            os.utime(file, (time, time))
            db.ingest(file, commit=commit)
    assert cause(db) == CAUSE


def test_a_profile_that_could_be_of_two_logs_joins_neither_and_says_so(db, write):
    write("out/trace.json", host_trace()), write("out/alder.log", steps(1))
    assert db.ingest("out").warnings == []
    write("out/birch.log", steps(2))
    assert "joins none" in db.ingest("out").warnings[0].message


def test_profiles_without_logs_are_found_by_their_commit_and_removed_by_name(db, write):
    db.ingest(write("a.json", host_trace()), commit="v1.0"), db.ingest(write("b.json", host_trace(slower())))
    db.ingest("b.json", commit="v1.1")
    assert (cause(db, ""), db.list().rows) == (CAUSE, [])
    assert (db.rm("source:a.json").profiles, db.ingest("a.json").profiles, stored(db)) == (1, 0, 1)


def test_two_devices_and_two_settings_are_explained(db, write):
    for device, size, ops in (("A100", 1, NET), ("V100", 1, slower()), ("A100", 8, (*NET, op("aten::cat", 300)))):
        (
            write(f"{device}/bs{size}/net.log", steps(len(device + str(ops)))),
            write(f"{device}/bs{size}/t.json", host_trace(ops)),
        )
    db.ingest(".")
    devices = db.why(hardware="A100..V100")
    assert (devices.devices, devices.causes[0].name) == (("A100", "V100"), CAUSE)
    assert db.why(by="batch_size=1..8").causes[0].name == "aten::cat"


def test_the_layers_in_a_trtexec_log_are_its_runs_profile(db, write):
    for commit, time in (("v1.0", 1), ("v1.1", 3)):
        rows = [f"{ms * 200}.00 {ms}.0000 {ms}.0000 50.0 {name}" for name, ms in (("stem", time), ("pool", 1))]
        table = ["=== Profile (200 iterations ) ===", "Time(ms) Avg.(ms) Median(ms) Time(%) Layer", *rows]
        lines = [f"[I] {line}" for line in ("Throughput: 90 qps", *table, "800.00 4.0000 4.0000 100.0 Total")]
        ends = [f"&&&& {word} TensorRT.trtexec # trtexec --onnx=net.onnx" for word in ("RUNNING", "PASSED")]
        write(f"logs/{commit}/net.log", "\n".join([ends[0], *lines, ends[1], ""]))
    assert (db.ingest("logs").profiles, db.reingest().profiles, cause(db)) == (2, 0, "stem")


def test_a_cut_off_or_foreign_trace_costs_no_other_file(cli, logs, write):
    write("logs/cut.json", host_trace()[:-99]), write("logs/browser.json", trace([span("Paint", 0, 5, "devtools")]))
    outcome = cli("ingest", "logs")
    assert (outcome.code, "and 2 profiles" in outcome.out) == (1, True)
    assert "cut.json: the trace is cut off" in outcome.err
    assert "holds no operator of torch.profiler" in outcome.out


def test_the_report_of_a_regression_gives_its_top_three_causes_as_text(cli, logs, write):
    added = [op(name, 90 - n) for n, name in enumerate(["<b>[x](y)", "aten::sin", "aten::cos"])]
    write("logs/v1.1/net.pt.trace.json", host_trace((*slower(), *added)))
    cli("ingest", "logs")
    report = cli("check", "--commit", "v1.0..v1.1", "--format", "markdown").out
    assert [word in report for word in (CAUSE, r"&lt;b&gt;\[x\](y)", "aten::sin", "aten::cos")] == [1, 1, 1, 0]
    (explanation,) = cli("compare", "--commit", "v1.0..v1.1", "--format", "json").json["explanations"]
    assert explanation["causes"][0]["name"] == CAUSE


def test_doctor_finds_a_damaged_profile(db, logs):
    db.ingest("logs")
    with closing(sqlite3.connect(db.name)) as connection, connection:
        connection.execute("UPDATE profiles SET data = x'00ff' WHERE id = 1")
    assert "is damaged" in db.doctor().faults[0]


def test_the_first_format_is_read_as_it_is_and_upgraded_whole_by_a_write(each_engine, db, logs):
    with closing(connect(each_engine, create=True)) as connection:
        with connection.writing(), closing(sqlite3.connect(Path(__file__).parents[1] / "store/formats/0001.db")) as old:
            upgrade.migrate(connection, "0001")
            connection.rows("DELETE FROM perfdb_state")
            for table in connection.table_names() - {"alembic_version"}:
                found = old.execute(f"SELECT * FROM {table}")
                if rows := found.fetchall():
                    connection.insert(table, ",".join(column[0] for column in found.description), rows)
        before = list(map(repr, db.export()))
        assert (db.doctor().faults, db.ingest("logs", dry_run=True).profiles) == ([], 2)
        assert upgrade.format_of(connection) == "0001"
        db.ingest("logs")
        assert (upgrade.format_of(connection), db.doctor().faults) == (upgrade.FORMAT, [])
    assert (list(map(repr, db.export()))[: len(before)], cause(db, "benchmark=net")) == (before, CAUSE)
