"""The host that a run names reaches the verdicts, from the sides and from the history."""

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
    (row,) = db.compare(commit="v1.6..v1.7").rows
    assert (row.verdict, "+8.0% that follows the host" in row.notes[0]) == ("same", True)


def test_hosts_are_no_noise_when_they_are_what_is_compared(db, write):
    store(db, write, *(steady("v1", level, env={"host": host}) for host, level in LEVELS.items()))
    assert verdicts(db.compare(by="host=fast..slow")) == {"encoder": "worse"}
