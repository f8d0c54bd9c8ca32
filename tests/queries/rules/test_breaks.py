"""Breaks: commits at which a benchmark began to measure other work."""

import pytest
from logs import row

import perfdb

BREAK = "breaks:\n  - {commit: v7, where: padded, reason: Longer inputs}\n"
WOBBLE = (1, 1.002, 0.998, 1.001, 0.999)


@pytest.fixture
def doubled(db, write):
    """Two benchmarks take twice as long from v7 on, and perfdb.yaml explains one of them."""
    write("perfdb.yaml", BREAK)
    rows = [
        row((2 if number >= 7 else 1) * wobble * WOBBLE[number % 5], benchmark=name, commit=f"v{number}")
        for name in ("padded", "slowed")
        for number in range(1, 13)
        for wobble in WOBBLE
    ]
    db.ingest(write("rows.jsonl", rows))


def verdicts(answer):
    return {one["benchmark"]: one["verdict"] for one in answer.records()}


def test_a_step_at_a_break_is_a_change_with_its_reason_and_no_point_is_hidden(doubled, db, cli):
    assert verdicts(db.changes()) == {"padded": "changed", "slowed": "worse"}
    assert "Break at v7: Longer inputs" in cli("changes").out
    assert "Break at v7: Longer inputs" in cli("history", "padded").out
    assert len(db.history("padded").records()) == 12


def test_only_a_comparison_across_the_break_passes_and_leaves_it_out_of_the_mean(doubled, db, cli):
    across = db.compare("v5..v9")
    assert verdicts(across) == {"padded": "changed", "slowed": "worse"}
    assert [mean.matched for mean in across.means] == [1]
    assert "Break at v7" in cli("compare", "--commit", "v5..v9").out
    assert (db.check("v5..v9", where="padded").exit_code, db.check("v5..v9").exit_code) == (0, 1)
    db.add("padded", "latency", [4 * wobble for wobble in WOBBLE], unit="s", hardware="box", commit="v13")
    assert verdicts(db.compare("v7..v13", where="padded")) == {"padded": "worse"}


def test_going_back_across_a_break_is_no_gain(doubled, db):
    assert verdicts(db.compare("v9..v5")) == {"padded": "changed", "slowed": "better"}


@pytest.mark.parametrize(
    ("slip", "message"), [(("v7", "v77"), "v77 names no known commit"), (("padded", "paded"), "matches no series")]
)
def test_a_break_that_applies_to_nothing_is_reported(doubled, write, cli, slip, message):
    write("perfdb.yaml", BREAK.replace(*slip))
    assert message in cli("changes").out


def test_a_break_needs_its_reason(doubled, write):
    write("perfdb.yaml", "breaks: [{commit: v7, where: padded}]\n")
    with perfdb.open() as db, pytest.raises(perfdb.UsageError, match=r"breaks\[1\]: a break needs all three"):
        db.changes()


@pytest.mark.parametrize("faulty", ["breaks: [{commit: v7}]", "check: {tolerance: lots}"])
def test_doctor_finds_a_fault_in_the_rules_for_judging(write, cli, faulty):
    write("perfdb.yaml", faulty)
    outcome = cli("doctor")
    assert (outcome.code, f"perfdb.yaml: {faulty.partition(':')[0]}" in outcome.out) == (2, True)
