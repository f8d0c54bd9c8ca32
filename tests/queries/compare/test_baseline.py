import shutil

import pytest
from comparing import runs, steady, store, verdicts

import perfdb
from perfdb.errors import UsageError


@pytest.fixture
def branched(git, db, write):
    """A feature branch, 20% slower, forked before main became twice as fast."""
    fork = git.commit("Fork here")
    tip = git.commit("Speed up main")
    git("switch", "--quiet", "--create", "feature", fork)
    head = git.commit("Add a feature")
    store(db, write, steady(fork, 10), steady(tip, 5), steady(head, 12))
    return fork, tip, head


def test_three_dots_start_at_the_merge_base(db, branched):
    found = db.compare("main...HEAD")
    assert (found.base_commit.name, found.rows[0].change) == (branched[0], pytest.approx(0.2))
    assert db.compare("main..").rows[0].change == pytest.approx(1.4)


def test_the_merge_base_is_found_with_no_repository(folder, branched):
    fork, tip, head = branched
    shutil.rmtree(folder / ".git")
    with perfdb.open() as db:
        assert db.compare(f"{tip[:8]}...{head[:8]}").base_commit.name == fork


def test_an_unmeasured_base_falls_back_to_its_nearest_ancestor_and_says_so(git, db, write):
    oldest, measured, unmeasured, head = (git.commit(str(n)) for n in range(4))
    store(db, write, steady(oldest, 5), steady(measured, 10), steady(head, 12))
    found = db.compare("HEAD~1..HEAD")
    assert (found.base_commit.name, verdicts(found)) == (measured, {"encoder": "worse"})
    assert found.notes == [
        f"{unmeasured[:7]} has no results, so its nearest measured ancestor, {measured[:7]}, is the base."
    ]


def test_an_unmeasured_head_never_falls_back(git, db, write):
    first, second, _ = (git.commit(str(n)) for n in range(3))
    store(db, write, runs(first, 10), runs(second, 10))
    with pytest.raises(UsageError, match=f"No results for commit HEAD .* before it is {second[:7]}"):
        db.compare(f"{first}..HEAD")


def test_a_rebased_commit_stays_usable_and_is_offered(git, db, write):
    base, old = git.commit("Base"), git.commit("Tune the kernel")
    store(db, write, steady(base, 10), steady(old, 12))
    git("reset", "--quiet", "--hard", base)
    git.commit("Something else"), git.commit("Tune the kernel")
    git("reflog", "expire", "--expire=now", "--all"), git("gc", "--quiet", "--prune=now")
    with perfdb.open() as fresh:
        assert verdicts(fresh.compare(f"main...{old[:9]}")) == {"encoder": "worse"}
        with pytest.raises(UsageError, match=f"{old[:7]} has the same subject"):
            fresh.compare(f"{base}..HEAD")


def test_a_clone_of_depth_one_keeps_its_baseline_and_history(git, db, write, folder):
    commits = [git.commit(str(n)) for n in range(8)]
    store(db, write, *(runs(commit, 10 + n / 100) for n, commit in enumerate(commits[:-1])), runs(commits[-1], 13))
    git("clone", "--quiet", "--depth", "1", f"file://{folder}", "shallow")
    with perfdb.open(db.name, folder=folder / "shallow") as shallow:
        found = shallow.compare("HEAD~1..HEAD")
        assert (found.base_commit.name, verdicts(found)) == (commits[-2], {"encoder": "worse"})
        with pytest.raises(UsageError, match="git fetch origin develop"):
            shallow.compare("develop...HEAD")


def test_the_fetch_that_is_named_brings_the_base_into_a_clone_of_one_branch(git, db, write, folder):
    base = git.commit("Start")
    git("switch", "--quiet", "--create", "feature")
    store(db, write, steady(base, 10), steady(git.commit("Slow down"), 13))
    git("clone", "--quiet", "--depth", "1", f"file://{folder}", "shallow")
    with perfdb.open(db.name, folder=folder / "shallow") as shallow, pytest.raises(UsageError) as refusal:
        shallow.compare("origin/main...HEAD")
    git("-C", "shallow", *str(refusal.value).rpartition(": git ")[2].split())
    with perfdb.open(db.name, folder=folder / "shallow") as shallow:
        assert verdicts(shallow.compare("origin/main...HEAD")) == {"encoder": "worse"}


def test_a_short_hash_and_its_full_form_are_one_commit(db, write):
    full = "c0ffee12" * 5
    store(db, write, steady("v1", 10), steady(full, 12, 3), steady(full[:7], 12, 3))
    assert {db.compare(f"v1..{name}").rows[0].head.runs for name in (full, full[:7], full[:4])} == {6}


def test_dirty_runs_stay_out_of_the_clean_commit_and_only_the_newest_diff_is_used(git, db, write):
    commit = git.commit()
    older, newer = ({"dirty": diff, "time": f"2025-05-0{day}T00:00:00Z"} for diff, day in (("aa11", 1), ("bb22", 2)))
    store(db, write, steady(commit, 8, **newer), steady(commit, 10), steady(commit, 30, **older))
    found = db.compare("HEAD..HEAD-dirty")
    assert (found.head, found.head_dirty, found.rows[0].change) == (f"{commit[:7]}-dirty", "bb22", pytest.approx(-0.2))
    with pytest.raises(UsageError, match="never the base"):
        db.compare("HEAD-dirty..HEAD")


def test_a_commit_with_only_dirty_runs_is_no_baseline(git, db, write):
    clean, edited, head = (git.commit(str(n)) for n in range(3))
    store(db, write, steady(clean, 10), steady(edited, 50, dirty="aa11"), steady(head, 10))
    assert db.compare(f"{edited}..{head}").base_commit.name == clean
    with pytest.raises(UsageError, match="-dirty"):
        db.compare(f"{clean}..{edited}")


def test_commits_listed_in_the_settings_fall_back_too(db, write):
    write("perfdb.yaml", "commits: [spring, summer, autumn]")
    store(db, write, steady("spring", 10), steady("autumn", 12))
    assert db.compare("summer..autumn").base == "spring"


def test_a_device_that_the_base_never_ran_on_is_taken_where_it_last_did(each_engine, db, write):
    lagging = steady("v1", 20, hardware="T4"), steady("v2", 24, hardware="T4"), steady("v4", 30, hardware="T4")
    store(db, write, *lagging, *(steady(f"v{n}", 10) for n in (1, 2, 3, 4)), steady("v4", 5, hardware="A10"))
    gate = db.check("v3..v4")
    found = {row.series.hardware: row for row in gate.comparison.rows}
    assert {name: row.verdict for name, row in found.items()} == {"T4": "worse", "A10": "added", "L4": "same"}
    assert (found["T4"].change, gate.exit_code) == (pytest.approx(0.25), 1)
    assert "v3 has no results on T4, so the base there is v2." in gate.comparison.notes


@pytest.mark.parametrize("at_base", [[], runs("v2", 1, benchmark="decoder", status="failed", failure="killed")])
def test_a_series_that_the_base_skipped_or_crashed_in_is_taken_where_it_last_ran(db, write, at_base):
    decoder = steady("v1", 10, benchmark="decoder"), at_base, steady("v3", 20, benchmark="decoder")
    store(db, write, *decoder, *(steady(f"v{n}", 10) for n in (1, 2, 3)), steady("v3", 1, benchmark="new"))
    gate = db.check("v2..v3")
    assert (verdicts(gate.comparison), gate.exit_code) == ({"decoder": "worse", "encoder": "same", "new": "added"}, 1)
    assert "v2 has no results for 1 series of decoder on L4, so the base there is v1." in gate.comparison.notes


def test_a_series_that_vanished_is_missed_on_a_device_whose_base_is_an_earlier_commit(db, write):
    lagging = (steady(commit, 20, hardware="T4") for commit in ("v1", "v3"))
    store(db, write, *lagging, steady("v1", 5, hardware="T4", benchmark="gone"), steady("v2", 10), steady("v3", 10))
    gate = db.check("v2..v3")
    assert (verdicts(gate.comparison)["gone"], gate.exit_code) == ("missing", 1)
