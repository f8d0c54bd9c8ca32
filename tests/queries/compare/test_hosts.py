"""The host that a run names reaches the verdicts, from the sides and from the history."""

import pytest
from comparing import steady, store, verdicts

LEVELS = {"fast": 100, "slow": 108}


def nightly(*hosts):
    return [steady(f"v1.{day}", LEVELS[host], 3, env={"host": host}) for day, host in enumerate(hosts)]


def test_a_move_to_an_unseen_host_is_not_blamed_on_the_commit(db, write):
    store(db, write, *nightly("fast", "slow"))
    (row,) = db.compare(commit="v1.0..v1.1").rows
    assert (row.verdict, "different hosts" in row.notes[0]) == ("unsure", True)


def test_a_known_hosts_offset_is_learnt_from_the_history(db, write):
    store(db, write, *nightly(*["fast", "slow"] * 4))
    found = db.compare(commit="v1.6..v1.7")
    (row,) = found.records()
    assert (row["verdict"], "+8.0% that follows the host" in row["notes"][0]) == ("same", True)
    assert row["low"] < row["change"] == pytest.approx(row["head"]["value"] / row["base"]["value"] - 1)
    assert (row["change"] < row["high"], row["host_corrected_change"]) == (True, pytest.approx(0, abs=1e-3))
    assert "hosts that differ by up to 8%" in found.notes[0]


@pytest.mark.parametrize(
    ("hosts", "level", "tolerance", "code"),
    [(["fast", "slow"], 108 * 1.04, 0.06, 0), (["slow", "fast"], 100 * 1.07, 0.02, 1)],
)
def test_the_tolerance_goes_by_the_change_without_the_host(db, write, hosts, level, tolerance, code):
    store(db, write, *nightly(*hosts * 4, hosts[0]), steady("v1.9", level, 3, env={"host": hosts[1]}))
    gate = db.check(commit="v1.8..v1.9", tolerance=tolerance)
    assert (gate.rows[0].row.verdict, gate.exit_code) == ("worse", code)


@pytest.mark.parametrize(("first", "then", "slowdown", "code"), [("fast", "slow", 1.2, 0), ("slow", "fast", 1.27, 1)])
def test_an_acceptance_holds_for_the_same_level_on_another_host_and_no_worse(db, write, first, then, slowdown, code):
    store(db, write, *nightly(*["fast", "slow"] * 4), steady("v1.8", LEVELS[first] * 1.2, 3, env={"host": first}))
    db.accept(commit="v1.7..v1.8", reason="meant")
    store(db, write, steady("v1.9", LEVELS[then] * slowdown, 3, env={"host": then}))
    gate = db.check(commit="v1.7..v1.9")
    assert (gate.exit_code, gate.rows[0].row.level) == (code, pytest.approx(0.104 * slowdown, rel=1e-3))


def test_hosts_are_no_noise_when_they_are_what_is_compared(db, write):
    store(db, write, *(steady("v1", level, env={"host": host}) for host, level in LEVELS.items()))
    assert verdicts(db.compare(by="host=fast..slow")) == {"encoder": "worse"}
