"""Queries over series that a `setup` param, or a library's version, tells apart."""

from comparing import runs, steady, store, verdicts


def on(device, level, setup=None):
    return steady("v1", level, hardware=device, params={"setup": setup} if setup else {})


def test_a_lone_setup_on_each_device_is_compared_with_a_note(db, write):
    store(db, write, on("T4", 20, "cuda11"), on("L4", 10))
    found, matrix = db.compare(hardware="T4..L4"), db.matrix()
    assert verdicts(found) == {"encoder": "better"}
    assert "Compared although setup differs (cuda11 → none)." in found.notes
    assert len(matrix.rows) == 1 and "different setups" in matrix.notes[0]


def test_of_several_setups_only_those_of_one_name_are_compared(db, write):
    store(db, write, on("T4", 20, "a"), on("T4", 20, "b"), on("L4", 10, "a"), on("L4", 10, "c"))
    rows = db.compare(hardware="T4..L4").rows
    assert {row.series.params["setup"]: row.verdict for row in rows} == {"a": "better", "b": "missing", "c": "added"}
    assert len(db.matrix().rows) == 3


def test_two_paths_pair_their_lone_setups(db, write):
    write("old.jsonl", on("L4", 10, "a")), write("new.jsonl", on("L4", 20, "b"))
    assert verdicts(db.compare(paths=("old.jsonl", "new.jsonl"))) == {"encoder": "worse"}


def test_a_key_is_found_in_env_where_it_is_no_param(db, write):
    for version, level in (("2.5", 10), ("2.6", 20)):
        store(db, write, steady("v1", level, params={"torch": version}, env={"torch": version}))
        store(db, write, steady(f"v{level}", level, benchmark="decoder", env={"torch": version}))
    assert [round(row.latest.value, 3) for row in db.list("torch=2.5").rows] == [0.01, 0.01]
    assert [row.series.benchmark for row in db.list("torch=none").rows] == ["decoder"]
    assert verdicts(db.compare(by="torch=2.5..2.6")) == {"encoder": "worse", "decoder": "worse"}


def test_rules_follow_a_series_that_gains_a_setup(db, write):
    def measure(**facts):
        store(db, write, steady("v1", 10, **facts), steady("v2", 12, **facts))

    measure()
    db.golden("v1"), db.accept("v1..v2", reason="Wider")
    db.rm("encoder")
    measure(params={"setup": "a"})
    store(db, write, runs("v2", 50, params={"batch_size": 64}))
    limited, other = db.check("v1..v2").rows
    assert (limited.row.accepted, limited.cause, other.outcome) == ("Wider", "beyond a limit", "pass")
