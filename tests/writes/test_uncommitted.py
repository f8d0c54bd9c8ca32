"""Logs that were made with uncommitted changes never pass for the clean commit's."""

import os

import pytest
from logs import row, steps

import perfdb


@pytest.fixture
def head(git, write):
    """A commit, and an edit on top of it."""
    write("kernel.py", "old\n"), git("add", "kernel.py")
    commit = git.commit()
    write("kernel.py", "new\n")
    return commit


def marks(db):
    return sorted((one["value"], one["commit"], bool(one["dirty"])) for one in db.export())


def test_a_flag_marks_only_the_new_logs_and_the_mark_survives(db, write, head):
    os.utime(write("logs/a/net.log", steps(10)), (1e9, 1e9))
    db.ingest("logs/a/net.log", commit="HEAD")
    write("logs/b/net.log", steps(20))
    assert not db.ingest("logs", commit="HEAD-dirty").warnings
    write("logs/b/net.log", steps(20, 20)), db.ingest("logs"), db.reingest()
    assert marks(db) == [(10, head, False), (20, head, True)]
    assert db.compare("HEAD..HEAD-dirty").rows[0].change == pytest.approx(1)
    assert [point["value"] for point in db.history("net").records()] == [10]


def test_each_edit_is_a_side_of_its_own(db, write, head):
    for rate in (20, 30):
        write("kernel.py", f"{rate}\n")
        db.ingest(write(f"{rate}/net.log", steps(rate)), commit="HEAD-dirty")
    assert db.compare("HEAD-dirty").rows[0].head.values == [30]


def test_a_path_or_the_file_itself_may_say_dirty(db, write, head):
    write(f"logs/{head[:7]}-dirty/net.log", steps(1)), write("logs/v1.2-dirty/net.log", steps(2))
    write("logs/rows.jsonl", [row(3, commit=f"{head[:9]}-dirty")])
    db.ingest("logs")
    assert marks(db) == [(1, head, True), (2, "v1.2", True), (3, head, True)]


@pytest.mark.parametrize("spelling", ["HEAD", "@", "{head}"])
def test_a_log_is_dirty_if_it_was_written_after_the_change(cli, db, write, head, spelling):
    os.utime(write("logs/before.log", steps(10)), (1e9, 1e9))
    write("logs/after.log", steps(20))
    assert "tracked files differ" in cli("ingest", "logs", "--commit", spelling.format(head=head)).err
    assert marks(db) == [(10, head, False), (20, head, True)]
    db.edit("after", {"dirty": "false"})
    assert marks(db) == [(10, head, False), (20, head, False)]


def test_typed_numbers_are_dirty_only_at_the_commit_that_is_checked_out(db, git, head):
    later = git.commit()
    db.add("net", "latency", [1], commit=head), db.add("net", "latency", [2], commit="HEAD")
    assert marks(db) == [(1, head, False), (2, later, True)]


def test_a_tracked_log_is_no_change_to_the_code(db, git, write):
    write("net.log", steps(10)), git("add", "net.log")
    head = git.commit()
    db.ingest(write("net.log", steps(20)), commit="HEAD")
    assert marks(db) == [(20, head, False)]


@pytest.mark.parametrize("words", ["ingest net.log --commit {head}", "run command --benchmark b -- true"])
def test_a_checkout_of_another_owner_stops_the_command_with_gits_message(cli, write, head, monkeypatch, words):
    write("net.log", steps(10))
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    done = cli(*words.format(head=head).split())
    assert (done.code, "safe.directory" in done.err, "unshallow" in done.err) == (2, True, False)


def test_a_dirty_run_can_be_given_to_the_commit_that_was_made_of_it(db, git, write, head):
    db.add("net", "latency", [1], commit="HEAD-dirty")
    git("add", "kernel.py")
    made = git.commit()
    db.edit("is:dirty", {"commit": "HEAD"})
    assert marks(db) == [(1, made, True)]
    db.edit("is:dirty", {"dirty": "false"})
    assert marks(db) == [(1, made, False)]


def test_a_merge_keeps_the_mark_in_either_order(db, write, head):
    db.ingest(write("net.log", steps(10)))
    with perfdb.open("other.db") as other:
        other.ingest("net.log", commit="HEAD-dirty")
        other.merge(db.name), db.merge("other.db")
        assert marks(db) == marks(other) == [(10, head, True)]


def test_perfdbs_own_files_are_no_dirt(db, git, write):
    for name in ("perfdb.yaml", "perfdb-golden.yaml"):
        write(name, ""), git("add", name)
    git.commit()
    write("perfdb.yaml", "ref: main\n"), write("perfdb-golden.yaml", "# Written again.\n")
    db.record("net", {"latency": 1}, commit="HEAD")
    assert next(db.export())["dirty"] is None


def test_two_paths_are_compared_although_their_runs_are_dirty(db, write):
    paths = [write(f"{value}.jsonl", [row(value, commit="abc1234", dirty=True)]) for value in (1, 2)]
    assert db.compare(paths=paths).rows[0].change == pytest.approx(1)
