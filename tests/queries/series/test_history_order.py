"""Commits are put in order by git, the settings, or time: never by arrival or by a hash's spelling."""

import pytest
from logs import row

import perfdb


def order(db, **options):
    return [record["commit"] for record in db.history("net", **options).records()]


def store(db, write, rows):
    write("rows.jsonl", rows)
    db.ingest("rows.jsonl")


def test_history_follows_the_main_branch_and_leaves_other_branches_out(db, write, git):
    main = [git.commit(f"Step {number}") for number in range(4)]
    git("switch", "--quiet", "--create", "topic", main[1])
    topic = git.commit("Try something")
    store(db, write, [row(commit=commit) for commit in (topic, *reversed(main))])
    assert order(db) == main
    assert "1 run not on main" in db.history("net").facts()["notes"][0]
    assert order(db, ref="topic") == [*main[:2], topic]


def test_a_shallow_clone_and_no_repository_keep_the_order(db, write, git, folder, tmp_path_factory):
    main = [git.commit(f"Step {number}") for number in range(5)]
    store(db, write, [row(commit=commit) for commit in reversed(main)])
    shallow = tmp_path_factory.mktemp("shallow")
    git("clone", "--quiet", "--depth", "1", f"file://{folder}", str(shallow))
    for elsewhere in (shallow, tmp_path_factory.mktemp("bare")):
        with perfdb.open(db.name, folder=elsewhere) as moved:
            assert order(moved) == main


def test_the_fetch_that_an_unknown_ref_asks_for_makes_it_known(db, write, git, folder, tmp_path_factory):
    first, clone = git.commit(), str(tmp_path_factory.mktemp("clone"))
    git("clone", "--quiet", "--single-branch", f"file://{folder}", clone)
    git("switch", "--quiet", "--create", "topic")
    topic = git.commit("Try something")
    store(db, write, [row(commit=first), row(commit=topic)])
    with perfdb.open(db.name, folder=clone) as there:
        with pytest.raises(perfdb.UsageError, match="git fetch") as refusal:
            order(there, ref="topic")
        git("-C", clone, *str(refusal.value).rpartition(": git ")[2].split())
        assert order(there, ref="topic") == [first, topic]


def test_labels_of_one_stem_go_by_version_whenever_they_ran(db, write):
    labels = ["v1.9", "v1.10", "v2.0rc1", "v2.0", "v2.0.1"]
    store(db, write, [row(commit=label, time=f"2026-01-0{9 - i}") for i, label in enumerate(labels)])
    assert order(db) == labels


def test_other_labels_go_by_their_earliest_run(db, write):
    store(db, write, [row(commit="abc1234", time="2026-01-02"), row(commit="fed4321", time="2026-01-01")])
    assert order(db) == ["fed4321", "abc1234"]


def test_the_settings_list_comes_before_time(db, write):
    write("perfdb.yaml", "commits: [late, 1.10, early]\n")
    store(db, write, [row(commit=name, time=f"2026-01-0{i + 1}") for i, name in enumerate(["early", "1.10", "late"])])
    assert order(db) == ["late", "1.10", "early"]


def test_an_unknown_order_is_said_to_be_so(db, write):
    store(db, write, [row(commit="abc1234"), row(commit="fed4321")])
    assert "order of these commits is unknown" in db.history("net").facts()["notes"][0]


def test_runs_with_no_commit_follow_their_time(db, write):
    store(db, write, [row(2, time="2026-01-02"), row(3, time="2026-01-03"), row(1, time="2026-01-01")])
    assert [record["value"] for record in db.history("net").records()] == [1, 2, 3]


@pytest.mark.parametrize("mark", [{"dirty": "1f2e"}, {"excluded": "throttled"}, {"status": "failed"}])
def test_a_run_that_does_not_count_moves_no_value(db, write, mark):
    store(db, write, [row(1, commit="v1"), row(9, commit="v1", **mark)])
    assert [record["value"] for record in db.history("net").records()] == [1]
    assert [record["value"] for record in db.list().records()] == [1]


def test_list_gives_the_value_at_the_newest_commit_that_measured_each_series(db, write):
    store(
        db,
        write,
        [row(number, commit=f"v{number}") for number in range(30, 0, -1)] + [row(7, benchmark="old", commit="v2")],
    )
    assert [(record["commit"], record["value"]) for record in db.list().records()] == [("v30", 30), ("v2", 7)]
