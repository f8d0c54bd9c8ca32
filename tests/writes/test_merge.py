"""Databases join in any order, any number of times, to the same outcome."""

from itertools import permutations

import pytest
from logs import CUT_OFF_PROOF_POINT, proof_point, row, steps

import perfdb
from perfdb.report.renderers.json_csv import json_line


def exported(database):
    return sorted(map(json_line, database.export()))


@pytest.fixture
def shards(write):
    """Three databases that overlap in every way that they can."""
    write("shared.log", steps(10)), write("doomed.log", steps(20)), write("old.log", steps(30))
    with perfdb.open("a.db") as a, perfdb.open("b.db") as b, perfdb.open("c.db") as c:
        write("job.log", proof_point(100.5) + CUT_OFF_PROOF_POINT)
        write("rows.jsonl", [row(benchmark="steady"), row(2)])
        a.ingest("shared.log", "doomed.log", "old.log", "job.log", "rows.jsonl", commit="v1")
        a.exclude("is:failed", "node rebooted")
        a.edit("shared", {"batch_size": 4})

        write("job.log", proof_point(100.5) + proof_point(200.5))
        b.ingest("shared.log", "doomed.log", "job.log", hardware="Xeon Gold 6248")
        b.rm("doomed")
        b.edit("shared", {"batch_size": 8})
        b.add("typed", "latency", [1], commit="v1")

        write("rows.jsonl", [row(benchmark="steady"), row(3)]), write("later/old.log", steps(40))
        c.ingest("rows.jsonl", "later", commit="v2")
        c.edit("benchmark=old", {"benchmark": "new"})
        c.exclude("steady", "only here")
        c.add("typed", "latency", [1], commit="v1")
    return ["a.db", "b.db", "c.db"]


def test_every_order_gives_the_same_database(shards):
    outcomes = []
    for number, order in enumerate(permutations(shards)):
        with perfdb.open(f"joined{number}.db") as joined:
            for shard in order:
                joined.merge(shard)
            outcomes.append(exported(joined))
            again = joined.merge(*shards)
            assert (again.added, again.updated, exported(joined)) == (0, 0, outcomes[-1])
    with perfdb.open(shards[0]) as first:
        first.merge("joined5.db")
        outcomes.append(exported(first))
    assert all(outcome == outcomes[0] for outcome in outcomes)


def test_a_merge_keeps_each_sides_runs_context_and_edits(each_engine, db, shards):
    db.merge(*shards)

    def found(where, *fields):
        return sorted(tuple(str(one[field]) for field in fields) for one in db.export(where))

    assert found("shared", "commit", "hardware", "params") == [("v1", "Xeon Gold 6248", "{'batch_size': 8}")]
    assert found("hw:groq metric=throughput", "value", "status", "excluded") == [
        ("100.5", "ok", "None"),
        ("200.5", "ok", "node rebooted"),
    ]
    assert found("steady", "commit", "excluded") == [("v1", "None"), ("v2", "only here")]
    assert (found("doomed", "value"), len(found("typed", "value"))) == ([], 2)
    assert found("benchmark=new", "value") == [("30.0",), ("40.0",)]
    assert db.show(next(db.export("shared"))["run"]).lines == {1: steps(10).strip()}
    assert db.ingest("shared.log", "doomed.log", "job.log").added == 0
    assert not db.doctor().faults


def test_data_moves_to_postgresql_and_back_whole(postgres_url, shards):
    with perfdb.open("a.db") as local, perfdb.open(postgres_url) as team, perfdb.open("back.db") as back:
        team.merge("a.db")
        back.merge(postgres_url)
        assert exported(local) == exported(team) == exported(back)


def test_flags_that_disagree_about_one_log_are_reported(cli, write):
    write("a.log", steps(10))
    for commit in ("v2", "v1"):
        cli("ingest", "a.log", "--commit", commit, "--db", f"{commit}.db")
    assert "commit v1, another v2. Kept v1" in cli("merge", "v2.db", "v1.db").err


def test_a_missing_database_or_a_dry_run_writes_nothing(cli, shards, folder):
    assert cli("merge", "a.db", "absent.db").code == 2
    assert cli("merge", "b.db", "--dry-run").out == "Would add 6 runs.\n"
    assert not (folder / ".perfdb").exists()


@pytest.mark.parametrize("order", [("v1.db", "v2.db"), ("v2.db", "v1.db")])
def test_a_removal_spares_the_run_of_a_file_that_only_starts_alike(cli, db, write, order):
    for commit, value in (("v1", 1), ("v2", 2)):
        write("rows.jsonl", [row(benchmark="steady"), row(value)])
        cli("ingest", "rows.jsonl", "--commit", commit, "--db", f"{commit}.db")
    cli("rm", "--where", "steady", "--yes", "--db", "v1.db")
    for _ in range(2):
        db.merge(*order)
        assert [found["commit"] for found in db.export("steady")] == ["v2"]


def test_a_merge_does_not_rename_a_run_twice(db, write):
    db.ingest(write("bert.log", steps(100)), write("bert_new.log", steps(900)))
    db.edit("benchmark=bert", {"benchmark": "bert_old"}), db.edit("benchmark=bert_new", {"benchmark": "bert"})
    db.ingest(write("later/bert_new.log", steps(901)))
    with perfdb.open("copy.db") as copy, perfdb.open("shard.db") as shard:
        copy.merge(db.name)
        assert exported(copy) == exported(db)
        shard.add("one", "latency", 1), shard.edit("benchmark=one", {"benchmark": "two"})
    assert db.merge("shard.db").updated == 0
    assert sorted(one["value"] for one in db.export("benchmark=bert")) == [900, 901]


@pytest.mark.parametrize("order", [("a.db", "b.db"), ("b.db", "a.db")])
def test_a_file_is_joined_to_its_longer_copy_and_not_to_a_run_made_with_again(db, write, order):
    with perfdb.open("a.db") as a, perfdb.open("b.db") as b:
        b.ingest(write("rows.jsonl", [row(1), row(2)]))
        b.ingest(write("rows.jsonl", [row(1)]), again=True, commit="v2")
        a.ingest("rows.jsonl", commit="v1")
    assert not db.merge(*order).warnings
    assert sorted((one["value"], one["commit"]) for one in db.export()) == [(1, "v1"), (1, "v2"), (2, None)]
