import pytest
from comparing import runs, store
from fleet import BENCHMARKS, HOSTS, fleet, visit


def named(db, where=""):
    return {row.host: row.verdict for row in db.nodes(where).rows if row.outlier}


def test_a_slow_machine_comes_first_and_is_the_only_one_named(db, write, cli, each_engine):
    store(db, write, fleet(speeds={"node03": 0.95}))
    first, *others = cli("nodes", "--format", "json").rows
    assert (first["host"], first["outlier"], first["change"]) == ("node03", True, pytest.approx(-0.05, abs=0.005))
    assert [row["outlier"] for row in others] == [False] * 7
    assert "node03 is 5." in cli("nodes").out


def test_a_sound_fleet_has_no_outlier_and_two_bad_machines_do_not_hide_each_other(db, write):
    store(db, write, fleet(hardware="L4"), fleet(speeds={"node01": 0.9, "node02": 0.9}, hardware="T4"))
    assert (named(db, "hw:l4"), named(db, "hw:t4")) == ({}, {"node01": "worse", "node02": "worse"})


def test_a_longer_time_is_slower_too(db, write):
    store(db, write, fleet(speeds={"node03": 1.25}, metric="latency", unit="ms"))
    assert (named(db), db.nodes().rows[0].change) == ({"node03": "worse"}, pytest.approx(-0.2, abs=0.01))


def test_a_machine_that_is_slow_in_some_series_says_which(db, write, cli):
    more = (*BENCHMARKS, "fir", "oak")
    store(db, write, fleet(benchmarks=more[2:]), fleet(speeds={"node05": 0.8}, benchmarks=more[:2]))
    node = db.nodes().rows[0]
    assert (node.host, node.outlier, node.overall) == ("node05", True, False)
    assert {one.series.benchmark for one in node.series if one.stands_out} == {"alder", "birch"}


def test_a_machine_is_judged_on_the_series_that_it_ran(db, write):
    scattered = {host: 0.9 + 0.03 * place for place, host in enumerate(HOSTS)}
    store(db, write, fleet(), fleet(speeds=scattered, benchmarks=["fir"]), visit("spare", None, 0.92, ["fir"]))
    assert named(db) == {}


@pytest.mark.parametrize("when", ["commit", "time"])
def test_it_says_since_when_and_forgets_a_machine_that_was_mended(db, write, when):
    for number in range(1, 13):
        shared = 1 if number < 5 else 0.8
        speeds = dict.fromkeys(HOSTS, shared)
        speeds["node02" if number >= 10 else "node06"] *= 0.93 if number >= 10 or number < 8 else 1
        place = {"commit": f"v{number}"} if when == "commit" else {"time": f"2025-06-{number:02}T12:00:00"}
        store(db, write, fleet(speeds=speeds, times=1, **place))
    assert named(db) == {"node02": "worse"}
    row = db.nodes().records()[0]
    assert row["since"].startswith("v10" if when == "commit" else "2025-06-10")
    assert row["change"] == pytest.approx(-0.07, abs=0.005)


def test_where_jobs_take_turns_a_commits_regression_is_not_blamed_on_a_machine(db, write):
    turns = [(HOSTS[n % 6], f"v{n}", (0.7 if n >= 20 else 1) * (0.94 if n % 6 == 4 else 1)) for n in range(36)]
    store(db, write, *(visit(*turn) for turn in turns), visit("newcomer", "v36", 0.5))
    assert named(db) == {"node04": "worse"}
    assert db.nodes().notes[0].startswith("Not compared: newcomer")


def test_a_term_on_the_host_picks_a_row_and_keeps_its_peers(db, write):
    store(db, write, fleet(speeds={"node03": 0.9}))
    assert [(row.host, row.peers) for row in db.nodes("host=node03").rows] == [("node03", 7)]
    assert [row.host for row in db.nodes("is:worse").rows] == ["node03"]
    assert "There are: node00" in db.nodes("host=node99").notes[0]


def test_failed_runs_are_counted_by_machine(db, write):
    store(db, write, fleet(), visit("node02", status="failed", failure="Xid 79", times=1))
    assert {row.host: row.failed_runs for row in db.nodes().rows if row.failed_runs} == {"node02": 4}


def test_with_no_hosts_it_says_how_to_give_them(db, write, cli):
    store(db, write, runs("v1", 10), runs("v1", 10, env={"host": "127.0.0.1"}))
    assert "No run names the machine" in cli("nodes").out


@pytest.mark.parametrize("key", ["host", "hostname", "node"])
def test_the_host_is_a_filter_key_and_an_axis_under_any_of_its_names(db, write, key):
    store(db, write, visit("a", env={key: "a"}), visit("b", speed=0.7, env={key: "b"}))
    assert {row["host"] for row in db.history("alder host=b").records()} == {"b"}
    found = db.compare(by="host=a..b")
    assert ({(row.verdict, row.confirmed) for row in found.rows}, found.differences) == ({("worse", True)}, [])


def test_a_path_pattern_gives_the_host_and_splits_no_series(db, write):
    write("perfdb.yaml", "context:\n  - 'logs/{host}/*'\n")
    for host in ("ash", "bay", "fig"):
        write(f"logs/{host}/out.jsonl", visit(host, env={}))
    db.ingest("logs")
    assert {row.host for row in db.nodes().rows} == {"ash", "bay", "fig"}


def test_of_two_machines_neither_is_blamed_or_called_the_same(db, write):
    store(db, write, visit("a"), visit("b", speed=0.9))
    assert [(row.host, row.verdict) for row in db.nodes().rows] == [("b", "unsure"), ("a", "unsure")]


@pytest.mark.parametrize(("name", "series"), [("node0{}", 1), ("Conv_{}", 4)])
def test_a_tables_node_column_is_the_host_if_it_names_machines(db, write, name, series):
    lines = [f"{name.format(n % 4)},alder,{100.5 + n / 10}" for n in range(8)]
    db.ingest(write("speeds.csv", "\n".join(["node,benchmark,throughput", *lines, ""])))
    assert (len(db.list().rows), len(db.nodes().rows)) == (series, 4 if series == 1 else 0)
