from comparing import store
from fleet import HOSTS, fleet, visit


def steps(db):
    return {(row.commit and row.commit.name, row.verdict + "?" * row.suspect) for row in db.changes().rows}


def test_machines_with_no_commits_give_no_steps_and_the_slow_one_is_named(db, write, cli):
    for day, host in enumerate(HOSTS, 1):
        for hour in range(10, 15):
            speed = 0.9 if host == "node04" else 1
            store(db, write, visit(host, None, speed, ["alder"], 1, time=f"2025-06-{day:02}T{hour}:00:00"))
    found = cli("changes", "--format", "json").json
    assert (found["rows"], [node["host"] for node in found["outliers"]]) == ([], ["node04"])
    assert "stand out from their peers: node04 (-" in cli("changes").out
    assert not db.history("alder").histories[0].turns


def test_a_spell_on_another_machine_follows_the_host(db, write):
    store(db, write, *(visit("b", f"v{n}", 0.9) if 8 <= n < 16 else visit("a", f"v{n}") for n in range(24)))
    assert (steps(db), db.changes().following_host) == (set(), 8)


def test_a_move_to_another_machine_leaves_a_suspect_and_names_both(db, write, cli):
    store(db, write, *(visit("b", f"v{n}", 0.9) if n >= 8 else visit("a", f"v{n}") for n in range(16)))
    assert steps(db) == {("v8", "worse?")}
    assert "The host changed here too (a → b)" in cli("changes").out
    assert [row["host"] for row in db.history("alder").records()] == ["a"] * 8 + ["b"] * 8


def test_a_step_that_the_same_machines_show_is_the_commits(db, write):
    store(db, write, *(visit(HOSTS[n % 4], f"v{n}", 0.9 if n >= 8 else 1) for n in range(16)))
    assert steps(db) == {("v8", "worse")}


def test_a_step_is_the_commits_where_every_job_has_a_new_machine(db, write):
    store(db, write, *(visit(f"vm{n}", f"v{n}", 0.9 if n >= 8 else 1) for n in range(16)))
    assert steps(db) == {("v8", "worse")}


def test_one_machine_going_bad_is_no_step_of_the_fleet(db, write):
    store(db, write, *(fleet(f"v{n}", {"node01": 0.7 if n >= 8 else 1}, HOSTS[:5], times=1) for n in range(16)))
    assert (steps(db), [node.host for node in db.changes().outliers]) == (set(), ["node01"])
    assert "at v8 follows the host" in db.history("alder").facts()["notes"][0]


def test_the_mean_of_a_comparison_leaves_out_what_follows_the_host(db, write):
    store(db, write, *(visit("b", f"v{n}", 0.9) if n % 5 == 4 else visit("a", f"v{n}") for n in range(15)))
    assert abs(db.compare("v13..v14").means[0].change) < 0.01
