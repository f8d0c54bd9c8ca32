"""Clones that sync through one bare repository end with the same runs, and it grows only with what is new."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
import zstandard
from logs import CUT_OFF_PROOF_POINT, proof_point, row, steps

import perfdb
from perfdb.report.renderers.json_csv import json_line
from perfdb.writes.sync import unsent
from perfdb.writes.sync.remote import REF

TOKEN = "hf_" + "aB3dE6gH9j" * 3 + "kLmN"


def exported(database):
    return sorted(map(json_line, database.export()))


def run_git(*words, folder="origin.git"):
    return subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True).stdout


def pushed():
    """The content of each file in the remote."""
    paths = run_git("ls-tree", "-r", "--name-only", REF).decode().split()
    return [zstandard.decompress(run_git("show", f"{REF}:{path}")) for path in paths]


@pytest.fixture
def clone(folder):
    """clone(name): the database of a new clone of one bare repository."""
    run_git("init", "--bare", "origin.git", folder=folder)
    with ExitStack() as stack:

        def clone(name):
            run_git("clone", "origin.git", name, folder=folder)
            return stack.enter_context(perfdb.open(folder=folder / name))

        yield clone


def test_two_clones_end_alike_and_then_send_nothing(clone, write, folder):
    one, other = clone("one"), clone("other")
    write("one/logs/v1/fast/net.log", steps(10)), write("other/logs/v1/slow/net.log", steps(8))
    write("other/logs/v2/tagger.log", proof_point() + CUT_OFF_PROOF_POINT)
    one.ingest("logs"), other.ingest("logs")
    assert one.sync().sent_runs == 1
    assert (other.sync().pulled.added, one.sync().pulled.added) == (1, 4)
    fresh = clone("fresh")
    assert run_git("for-each-ref", folder=folder / "fresh") == b""
    fresh.sync()
    assert exported(one) == exported(other) == exported(fresh)
    assert {one["params"]["setup"] for one in fresh.export("net")} == {"fast", "slow"}
    for database in (one, other, fresh):
        database.add("passing", "latency", [1]), database.rm("passing")  # After a removal every run is looked at.
        assert database.sync().sent_runs == 0
    tip = run_git("rev-parse", REF)
    assert [database.sync().sent_bytes for database in (one, other, fresh)] == [0, 0, 0]
    assert run_git("rev-parse", REF) == tip


@pytest.mark.parametrize("runs_a_parcel", [1, 1000])
def test_edits_removals_renames_and_acceptances_travel(clone, write, monkeypatch, runs_a_parcel):
    monkeypatch.setattr(unsent, "_RUNS_A_PARCEL", runs_a_parcel)
    one, other = clone("one"), clone("other")
    names = ("kept", "edited", "excluded", "removed", "renamed")
    one.ingest(write("one/rows.jsonl", [row(benchmark=name) for name in names]))
    for commit, level in (("v1", 10), ("v2", 20)):
        one.add("slower", "latency", [level, level + 0.1, level - 0.1], commit=commit)
    one.sync(), other.sync()
    other.edit("edited", {"batch_size": 4}), other.exclude("excluded", "throttled"), other.rm("removed")
    other.edit("benchmark=renamed", {"benchmark": "newer"}), other.ingest(write("other/late.log", steps(1)))
    other.accept(commit="v1..v2", reason="meant")
    assert other.sync().sent_runs <= 4
    assert one.sync().pulled.removed == 1
    fresh = clone("fresh")
    fresh.sync()
    assert exported(one) == exported(other) == exported(fresh)
    assert one.check(commit="v1..v2").exit_code == 0
    one.exclude("is:excluded", undo=True), one.sync(), other.sync()
    assert not list(other.export("is:excluded"))


def test_a_profile_travels_with_a_log_that_was_sent_before(clone, write):
    one, other = clone("one"), clone("other")
    for commit, rate in (("v1.0", 10), ("v2.0", 5)):
        write(f"one/logs/{commit}/net.log", steps(rate))
    one.ingest("logs"), one.sync(), other.sync()
    for commit, ticks in (("v1.0", 100), ("v2.0", 900)):
        write(f"one/logs/{commit}/net.folded", f"main (net.py:1);load (net.py:9) {ticks}\nmain (net.py:1) 50\n")
    one.ingest("logs"), one.sync(), other.sync()
    assert other.why(commit="v1.0..v2.0").records() == one.why(commit="v1.0..v2.0").records() != []
    assert other.sync().sent_bytes == 0


def test_a_commit_that_is_given_later_travels(clone, write):
    one, other = clone("one"), clone("other")
    one.ingest(write("one/net.log", steps(10))), one.sync(), other.sync()
    one.ingest("net.log", commit="v1"), one.sync(), other.sync()
    assert [found["commit"] for found in other.export()] == ["v1"]


def test_a_long_file_that_grows_sends_only_its_end(clone, write):
    one, other = clone("one"), clone("other")
    for count in (300, 302, 305):
        one.ingest(write("one/rows.jsonl", [row(value) for value in range(count)]))
        sent = one.sync().sent_runs
        other.sync()
    assert sent == 3
    fresh = clone("fresh")
    fresh.sync()
    assert len(exported(one)) == 305 and exported(one) == exported(other) == exported(fresh)


@pytest.mark.parametrize("finished", ["", proof_point(100.5) + proof_point(150.5)])
def test_a_run_that_was_sent_unfinished_is_completed(clone, write, finished):
    one, other, start = clone("one"), clone("other"), "Loading.\n" * 300 + finished
    one.ingest(write("one/job.log", start + CUT_OFF_PROOF_POINT)), one.sync(), other.sync()
    assert list(other.export("is:failed"))
    one.ingest(write("one/job.log", start + proof_point(200.5))), one.sync(), other.sync()
    assert exported(other) == exported(one) and not list(other.export("is:failed"))


@pytest.fixture
def commits(git, monkeypatch):
    """Four commits, oldest first, whose hashes are not in that order."""
    found = []
    while found[-4:] == sorted(found[-4:]) or len(found) < 4:
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{1790000000 + len(found)} +0000")
        found.append(git.commit())
    return found[-4:]


def values_by_commit(database, commits):
    return sorted((commits.index(one["commit"]), one["value"]) for one in database.export())


def test_jobs_that_ingest_an_appended_file_before_they_pull_leave_earlier_commits_alone(clone, commits, git, write):
    git("push", "origin.git", "HEAD")
    for count, commit in enumerate(commits, 1):
        job = clone(f"job{count}")
        job.ingest(write(f"job{count}/rows.jsonl", [row(value) for value in range(count)]), commit=commit), job.sync()
    assert values_by_commit(job, commits) == [(0, 0), (1, 1), (2, 2), (3, 3)]


def test_a_log_that_grew_at_a_later_commit_in_another_clone_leaves_the_earlier_run(clone, write):
    one, other, fresh = clone("one"), clone("other"), clone("fresh")
    one.ingest(write("one/net.log", steps(*[100] * 5)), commit="v1"), one.sync()
    other.ingest(write("other/net.log", steps(*[100] * 5, *[50] * 9)), commit="v2"), other.sync()
    one.sync(), fresh.sync()
    for database in (one, other, fresh):
        assert values_by_commit(database, ["v1", "v2"]) == [(0, 100), (1, 50)]


def test_jobs_that_store_known_bytes_again_at_once_keep_a_run_each(clone, write):
    jobs = {commit: clone(commit + "job") for commit in ("v1", "v2", "v3")}
    log = write("net.log", steps(10))
    jobs["v1"].ingest(log, commit="v1"), jobs["v1"].sync()
    for commit in ("v2", "v3"):
        jobs[commit].sync(), jobs[commit].ingest(log, commit=commit, again=True)
    jobs["v2"].sync(), jobs["v3"].sync()
    assert values_by_commit(jobs["v3"], list(jobs)) == [(0, 10), (1, 10), (2, 10)]


def test_reruns_in_scratch_folders_are_repeats(clone, write):
    for name, rate in (("tmp.Xa81KqLm0p", 10), ("tmp.pQozzBdfgh", 11)):
        job = clone(f"job{rate}")
        job.ingest(write(f"{name}/net.log", steps(rate)), commit="v1"), job.sync()
    assert [one["params"] for one in job.export()] == [{}, {}]


def test_logs_stay_local_until_asked_for_and_credentials_always(clone, write):
    one, other = clone("one"), clone("other")
    one.ingest(write("one/net.log", f"export HF_TOKEN={TOKEN}\n{steps(10)}")), one.sync(), other.sync()
    assert other.reingest().no_result
    one.sync(logs=True), other.sync()
    assert not other.reingest().no_result and exported(other) == exported(one)
    shown = repr(other.show("net"))
    assert "HF_TOKEN" in shown and TOKEN not in shown
    assert not any(TOKEN.encode() in content for content in pushed())


def test_a_credential_in_a_reason_or_a_commits_subject_is_not_sent(clone, git):
    commits = git.commit(), git.commit(f"Log in with {TOKEN}")
    git("push", "origin.git", "HEAD")
    one = clone("one")
    for commit, level in zip(commits, (10, 20), strict=True):
        one.add("net", "latency", [level, level + 0.1, level - 0.1], commit=commit)
    accepted = one.accept(commit="..".join(commits), reason=f"see {TOKEN}")
    one.sync()
    assert TOKEN not in repr(accepted.records())
    assert [(b"Log in with" in content, TOKEN.encode() in content) for content in pushed()] == [(True, False)]


def test_a_refused_push_still_pulls_and_loses_nothing(clone, write, cli, folder, monkeypatch):
    one, other = clone("one"), clone("other")
    one.add("theirs", "latency", [1]), one.sync(), other.add("ours", "latency", [2])
    hook = write("origin.git/hooks/pre-receive", "#!/bin/sh\necho 'You may only read.' >&2\nexit 1\n")
    hook.chmod(0o755)
    monkeypatch.chdir(folder / "other")
    outcome = cli("sync")
    assert (outcome.code, outcome.out) == (1, "From origin: 1 new run. Sent nothing.\n")
    assert "You may only read." in outcome.err and "Nothing is lost" in outcome.err
    assert cli("sync", "--pull").code == 0
    hook.unlink()
    assert "Sent 1 run" in cli("sync").out
    assert one.sync().pulled.added == 1


def test_a_new_database_or_an_emptied_remote_is_filled_again(clone, folder):
    one = clone("one")
    one.add("net", "latency", [1, 2]), one.sync(), one.close()
    (folder / "one/.perfdb/perf.db").unlink()
    assert one.sync().pulled.added == 2
    run_git("update-ref", "-d", REF)
    assert one.sync().sent_runs == 2


def test_clones_that_sync_at_once_lose_nothing(clone, folder):
    names = [f"job{number}" for number in range(5)]
    for name in names:
        clone(name).add(name, "latency", [1, 2])
    jobs = [subprocess.Popen([sys.executable, "-m", "perfdb", "sync"], cwd=folder / name) for name in names]
    assert [job.wait() for job in jobs] == [0] * 5
    assert clone("fresh").sync().pulled.added == 10


def test_postgres_syncs_too(clone, postgres_url, folder):
    one, other = clone("one"), clone("other")
    one.add("net", "latency", [1]), one.sync()
    with perfdb.open(postgres_url, folder=folder / "other") as server:
        server.add("net", "latency", [2, 3])
        summary = server.sync()
        assert (summary.pulled.added, summary.sent_runs, server.sync().sent_bytes) == (1, 2, 0)
    assert other.sync().pulled.added == 3


def test_what_cannot_be_synced_is_explained(clone, cli, folder, monkeypatch):
    assert "inside the project's repository" in cli("sync").err
    clone("one")
    monkeypatch.chdir(folder / "one")
    assert cli("sync").out == "From origin: 0 new runs. Sent nothing.\n"
    assert not (folder / "one/.perfdb").exists()
    for remote in ("nowhere", "--upload-pack=touch ran", f"file://{TOKEN}@/missing.git"):
        outcome = cli("sync", "--", remote)
        assert (outcome.code, "cannot be read" in outcome.err, TOKEN in outcome.err) == (2, True, False)
    assert not (folder / "one/ran").exists()
