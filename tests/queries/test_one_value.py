"""A series has one value at a commit, whichever command shows it."""

import statistics

import pytest
from comparing import runs, store

SPEED = {"metric": "throughput", "unit": "tokens/s"}
VALUES = (600, 675, 690)
EXPECTED = pytest.approx(statistics.geometric_mean(VALUES))


@pytest.mark.parametrize("commit", ["v1", None])
@pytest.mark.parametrize("as_samples", [False, True])
def test_every_command_gives_the_same_value_and_count_of_runs(db, write, commit, as_samples):
    facts = SPEED | {"params": {"batch_size": 1}}
    rows = (
        runs(commit, 675, samples=VALUES, independent=True, **facts) if as_samples else runs(commit, *VALUES, **facts)
    )
    store(db, write, rows, runs(commit, 1, hardware="T4", **facts))
    answers = [db.list("hw:l4"), db.matrix("hw:l4"), db.scaling("hw:l4"), *([db.history("hw:l4")] if commit else [])]
    found = [answer.records()[0] for answer in answers] + [db.compare(hardware="T4..L4").records()[0]["head"]]
    assert [(row["value"], row["runs"]) for row in found] == [(EXPECTED, 3)] * len(found)
    (golden,) = db.golden(where="hw:l4", dry_run=True).rows
    assert (golden.mean, golden.runs) == (EXPECTED, 3)


def test_a_step_starts_from_the_value_that_history_shows(db, write):
    for number in range(16):
        store(db, write, runs(f"v{number}", *(value * (1 if number < 8 else 4) for value in VALUES), **SPEED))
    (step,) = db.changes().rows
    assert (step.before, step.runs) == (EXPECTED, 3)


def test_runs_with_no_commit_count_only_if_they_are_newer_than_the_last_commit(db, write):
    days = {1: (None, 5), 2: ("v1", 50), 3: (None, 10), 4: (None, 40)}
    store(db, write, *(runs(commit, value, time=f"2026-01-0{day}T00:00:00Z") for day, (commit, value) in days.items()))
    assert db.list().rows[0].latest.value == db.golden(dry_run=True).rows[0].mean == pytest.approx(0.02)


@pytest.mark.parametrize(
    ("key", "first", "sizes"), [("depth", {"depth": 0}, [0, 4]), ("devices", {}, [1, 4]), ("threads", {}, [4])]
)
def test_scaling_keeps_a_default_and_says_what_it_leaves_out(db, write, key, first, sizes):
    store(db, write, runs("v1", 10, params=first, **SPEED), runs("v1", 20, params={key: 4}, **SPEED))
    found = db.scaling(across=key)
    assert found.sizes == sizes
    assert ("Left out: 1 with no numeric threads." in found.notes) == (key == "threads")


def test_scaling_keeps_a_size_that_was_measured_only_with_other_settings(db, write):
    points = ((0, 512), (4, 2048), (8, 2048), (8, 64))
    store(db, write, *(runs("v1", 10, params={"depth": depth, "prompt": prompt}, **SPEED) for depth, prompt in points))
    assert [row["size"] for row in db.scaling(across="depth").records()] == [0, 4, 8]
