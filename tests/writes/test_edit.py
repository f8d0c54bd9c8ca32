"""Edits, exclusions and removals, and that they survive whatever is ingested next."""

import json
import os

import pytest
from logs import CUT_OFF_PROOF_POINT, proof_point, row, steps

import perfdb
from perfdb.api.internal import Workbench


@pytest.fixture(autouse=True)
def stored(each_engine, db, write):
    write("logs/old.log", steps(10)), write("logs/other.log", steps(20))
    db.ingest("logs", commit="v1", hardware="box")


def column(db, name, where=""):
    return sorted((found[name] for found in db.export(where)), key=str)


@pytest.mark.parametrize("where", [[], ["--where", ""], ["--where", " '' "]])
@pytest.mark.parametrize("command", [["edit", "--set", "commit=x"], ["exclude", "--reason", "x"], ["rm", "--yes"]])
def test_an_empty_filter_never_means_everything(cli, db, command, where):
    before = list(db.export())
    assert cli(*command, *where).code == 2
    assert list(db.export()) == before


@pytest.mark.parametrize("command", [["edit", "--set", "commit=x"], ["exclude", "--reason", "x"], ["rm"]])
def test_a_dry_run_counts_the_runs_and_changes_nothing(cli, db, command):
    revision = Workbench(db).revision()
    outcome = cli(*command, "--where", "*", "--dry-run")
    assert (outcome.code, "2 runs" in outcome.out, Workbench(db).revision()) == (0, True, revision)


def test_an_edit_keeps_the_id_and_survives_ingest_growth_and_reingest(db, write):
    ids = column(db, "run")
    assert db.edit("source:old.log", {"commit": "v2", "batch": "8", "hw": "NVIDIA A10"}).changed == 1
    assert column(db, "run") == ids
    db.ingest("logs", commit="v3")
    write("logs/old.log", steps(10, 12))
    db.ingest("logs")
    db.reingest()
    (found,) = db.export("old")
    assert (found["commit"], found["params"], found["hardware"], found["value"]) == ("v2", {"batch_size": 8}, "A10", 11)


def test_a_rename_merges_series_applies_to_later_ingests_and_can_be_undone(db, write):
    db.edit("benchmark=old", {"benchmark": "other"})
    write("more/old.log", steps(30))
    db.ingest("more")
    assert column(db, "benchmark") == ["other"] * 3
    assert db.edit("other", undo=True).changed == 2
    write("last/old.log", steps(40))
    db.ingest("last")
    assert column(db, "value", "benchmark=old") == [10, 30, 40]


@pytest.mark.parametrize(("where", "once"), [("benchmark=old", True), ("benchmark=old commit=v1", False)])
def test_a_narrower_edit_does_not_rename_later_runs(db, write, where, once):
    db.edit(where, {"benchmark": "new"}, once=once)
    write("more/old.log", steps(30))
    db.ingest("more")
    assert column(db, "benchmark") == ["new", "old", "other"]


def test_a_new_param_is_filled_in_on_the_runs_that_lack_it(db, write):
    write("rows.jsonl", [row(params={"seq_len": 256})])
    db.ingest("rows.jsonl")
    db.edit("seq_len=none", {"seq_len": 128})
    assert column(db, "params") == [{"seq_len": 128}, {"seq_len": 128}, {"seq_len": 256}]


def test_a_failed_run_can_be_set_ok_and_gets_its_reason_back(db, write):
    write("rows.jsonl", [row(status="failed", failure="invalid")])
    db.ingest("rows.jsonl")
    db.edit("net", {"status": "ok"})
    assert db.list("net").rows[0].latest.value == 1
    db.edit("net", undo=True)
    assert column(db, "failure", "net") == ["invalid"]


def test_an_exclusion_hides_a_run_from_history_until_it_is_undone(db):
    db.exclude("old", "throttled")
    db.reingest()
    assert (db.history("old").records(), column(db, "excluded", "is:excluded")) == ([], ["throttled"])
    db.exclude("is:excluded", undo=True)
    assert len(db.history("old").records()) == 1


def test_rm_needs_yes_and_a_removed_run_stays_away(cli, db, write):
    write("logs/two.log", proof_point())
    db.ingest("logs")
    assert (cli("rm", "--where", "hw:cpu").code, len(set(column(db, "run")))) == (2, 4)
    cli("rm", "--where", "hw:cpu", "--yes"), cli("rm", "--where", "old", "--yes")
    write("logs/two.log", proof_point() + CUT_OFF_PROOF_POINT)
    db.ingest("logs"), db.reingest()
    assert {listed.series.hardware for listed in db.list().rows} == {"box", "GroqChip"}
    assert not db.list("old").rows


def test_reingest_reads_the_kept_copy_under_todays_settings(db, write, folder):
    (folder / "logs/old.log").unlink()
    write("perfdb.yaml", "aliases: {metric: {throughput: rate}}\ncontext: {path: '*/old.log', params: {mode: train}}")
    with perfdb.open() as today:
        assert (today.reingest(dry_run=True).updated, column(today, "metric")) == (2, ["throughput"] * 2)
        assert (today.reingest("old").updated, today.reingest("old").updated) == (1, 0)
        (found,) = today.export("old")
    assert (found["metric"], found["params"], found["commit"]) == ("rate", {"mode": "train"}, "v1")


def test_no_source_keeps_nothing_of_the_log_but_its_results(cli, db, write, folder):
    write("secret.log", "token=hunter2\n" + steps(30))
    cli("ingest", "secret.log", "--no-source")
    detail = db.show(column(db, "run", "secret")[0])
    assert (detail.run.results[0].value, Workbench(db).log_lines(detail.source)) == (30, [])
    write("secret.log", "token=hunter2\n" + steps(30, 32))
    cli("ingest", "secret.log")
    assert not db.show(*column(db, "run", "secret")).source.kept


@pytest.mark.parametrize("where", ['benchmark:""', 'run:""', "-,", "commit>v0", "-is:worse"])
def test_a_filter_that_would_pick_runs_by_accident_is_refused(cli, db, where):
    assert (cli("rm", f"--where={where}", "--yes").code, len(column(db, "run"))) == (2, 2)


@pytest.mark.parametrize(
    "pair", ["hardwre=T4", "params.commit=x", "env=x", "dirty=maybe", "commit=HEAD", "commit=v1..v2"]
)
def test_a_slip_in_what_to_set_changes_nothing(cli, db, pair):
    revision = Workbench(db).revision()
    assert (cli("edit", "--where", "old", "--set", pair).code, Workbench(db).revision()) == (2, revision)


def test_each_undo_takes_back_one_more_edit_until_the_run_is_as_it_was(db):
    before = list(db.export("old"))
    db.edit("old", {"seq_len": 128}), db.edit("old", {"commit": "v2"}), db.edit("old", {"commit": "v3"})
    db.edit("old", undo=True)
    assert column(db, "commit", "old") == ["v2"]
    assert [db.edit("old", undo=True).changed for _ in range(3)] == [1, 1, 0]
    db.reingest()
    assert list(db.export("old")) == before


def test_a_flag_fills_the_blank_that_an_undo_left(db, write):
    write("bare.log", steps(30))
    db.ingest("bare.log")
    db.edit("bare", {"commit": "wrong"}), db.edit("bare", undo=True)
    db.ingest("bare.log", commit="v2")
    db.exclude("bare", "noisy"), db.reingest()
    assert column(db, "commit", "bare") == ["v2"]


def test_an_undo_reaches_a_database_that_has_the_edit(db):
    db.edit("old", {"commit": "v2"})
    with perfdb.open("other.db") as other:
        other.merge(os.environ["PERFDB_DB"])
        other.edit("old", undo=True)
    db.merge("other.db")
    assert column(db, "commit", "old") == ["v1"]


def test_edits_and_removals_follow_their_runs_when_the_settings_name_a_commit(db, write):
    write("rows.json", json.dumps([row(value, benchmark=f"net{value}") for value in range(6)]))
    db.ingest("rows.json")
    db.rm("net1"), db.exclude("net4", "noisy")
    write("perfdb.yaml", "context: {commit: v7}")
    with perfdb.open() as today:
        assert today.ingest("rows.json").added == 0
    assert column(db, "value", "commit=v7") == [0, 2, 3, 4, 5]
    assert column(db, "value", "is:excluded") == [4]


def test_a_removal_does_not_cost_a_later_file_that_starts_alike(db, write):
    write("first.jsonl", [row(1), row(2)]), write("second.jsonl", [row(1), row(3)])
    db.ingest("first.jsonl"), db.rm("net")
    db.ingest("first.jsonl", "second.jsonl"), db.reingest()
    assert column(db, "value", "net") == [1, 3]


def test_a_run_that_only_starts_like_another_files_stays_as_it_was_left(db, write):
    write("first.jsonl", [row(1), row(2)]), write("second.jsonl", [row(1), row(3)])
    db.ingest("first.jsonl", "second.jsonl")
    assert db.reingest().updated == 0
    db.rm("source:second value=1")
    write("second.jsonl", [row(1), row(3), row(4)])
    db.ingest("second.jsonl")
    assert (column(db, "value", "source:first"), column(db, "value", "source:second")) == ([1, 2], [3, 4])


def test_a_file_whose_runs_were_all_removed_is_kept_again_for_its_new_ones(db, write):
    write("rows.jsonl", [row(1)])
    db.ingest("rows.jsonl"), db.rm("net")
    write("rows.jsonl", [row(1), row(2)])
    db.ingest("rows.jsonl")
    assert db.show(*column(db, "run", "net")).source.kept


def test_undoing_a_rename_restores_the_runs_that_followed_it(db, write):
    db.edit("benchmark=old", {"benchmark": "new"})
    db.ingest(write("more/old.log", steps(30)))
    db.edit("benchmark=new", {"benchmark": "newer"})
    db.ingest(write("last/old.log", steps(40)))
    assert db.edit("benchmark=newer", undo=True, dry_run=True).changed == 3
    for name, before in (("newer", "new"), ("new", "old")):
        assert db.edit(f"benchmark={name}", undo=True).changed == 3
        assert db.reingest().updated == 0
        assert column(db, "value", f"benchmark={before}") == [10, 30, 40]


@pytest.mark.parametrize("way", ["edit", "undo", "path", "file"])
def test_a_run_stays_at_its_commit_when_the_tag_moves(db, write, git, way):
    first = git.commit()
    git("tag", "nightly")
    second = git.commit()
    write("nightly/a.log" if way == "path" else "a.log", [row(commit="nightly")] if way == "file" else steps(30))
    with perfdb.open() as then:
        then.ingest(
            "nightly" if way == "path" else "a.log", benchmark="mine", commit="nightly" if way == "undo" else None
        )
        if way in ("edit", "undo"):
            then.edit("mine", {"commit": "nightly" if way == "edit" else "v9"})
        assert column(then, "commit_tag", "mine") == [None if way == "undo" else "nightly"]
    git("tag", "--force", "nightly")
    with perfdb.open() as today:
        if way == "undo":
            today.edit("mine", undo=True)
        today.reingest()
        assert column(today, "commit", "mine") == [first]
        today.ingest(write("b.log", steps(40)), benchmark="mine", commit="nightly")
        found = today.compare(f"{first}..{second}")
    assert (found.base, found.head) == (first[:7], second[:7])


def test_ingesting_a_file_whose_runs_were_deleted_says_so(cli, db):
    db.rm("old")
    assert "deleted with `perfdb rm`" in cli("ingest", "logs/old.log", "--commit", "v2").out
    assert "deleted" not in cli("ingest", "logs/other.log", "--commit", "v2").out
    assert db.ingest("logs/old.log", again=True).added == 1


def test_no_source_says_how_to_drop_a_copy_that_is_already_kept(db):
    (warning,) = db.ingest("logs/old.log", keep_source=False).warnings
    assert "`perfdb rm` its runs" in warning.message
    db.rm("source=logs/old.log")
    assert not db.ingest("logs/old.log", again=True, keep_source=False).warnings
    assert not db.show(*column(db, "run", "old")).source.kept
