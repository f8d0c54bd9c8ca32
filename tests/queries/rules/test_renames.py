"""Acceptances and golden values follow their series to a new name."""

import pytest
from comparing import steady, store

EDITS = [
    ["benchmark=embedder"],
    ["hardware=L40S"],
    ["precision=fp16"],
    ["benchmark=embedder", "backend=torch", "batch_size=4"],
]


@pytest.fixture
def slower(db, write):
    store(db, write, steady("v1", 10), steady("v2", 10.8))


@pytest.mark.parametrize("edits", EDITS)
def test_an_acceptance_follows_edits_and_can_then_be_withdrawn(each_engine, cli, slower, edits):
    assert cli("accept", "--commit", "v1..v2", "--reason", "A wider layer").code == 0
    for edit in edits:
        assert cli("edit", "--where", "*", "--set", edit).code == 0
    assert cli("check", "--commit", "v1..v2").code == 0
    assert cli("accept", "--commit", "v1..v2", "--undo").code == 0
    assert cli("check", "--commit", "v1..v2").code == 1


@pytest.mark.parametrize("edits", EDITS)
def test_a_golden_value_follows_edits_and_is_replaced_under_the_new_name(cli, folder, slower, edits):
    cli("golden", "--commit", "v1")
    for edit in edits:
        cli("edit", "--where", "*", "--set", edit)
    assert "over the golden limit" in cli("check", "--commit", "v1..v2", "--tolerance", "50%").out
    cli("golden", "--commit", "v2")
    assert (folder / "perfdb-golden.yaml").read_text().count("benchmark:") == 1
    assert cli("check", "--commit", "v1..v2", "--tolerance", "50%").code == 0


def test_both_follow_the_aliases_in_the_settings(cli, db, write, slower):
    cli("golden", "--commit", "v1"), cli("accept", "--commit", "v1..v2", "--reason", "A wider layer")
    write("perfdb.yaml", "aliases: {benchmark: {encoder: embedder}, metric: {latency: latency_mean}}")
    cli("rm", "--where", "encoder", "--yes")
    with type(db)() as renaming:
        store(renaming, write, steady("v1", 10), steady("v2", 10.8))
    (row,) = cli("check", "--commit", "v1..v2", "--format", "json").rows
    assert (row["benchmark"], row["metric"], row["accepted"]) == ("embedder", "latency_mean", "A wider layer")
    assert "golden limit" in row["reasons"][1]


def test_a_golden_value_whose_series_was_split_is_reported_and_not_guessed(cli, slower):
    cli("golden", "--commit", "v1")
    cli("edit", "--where", "commit=v1", "--set", "hardware=T4")
    cli("edit", "--where", "commit=v2", "--set", "hardware=A10")
    said = cli("check", "--commit", "v1..v2").out
    assert "No series matches 1 golden value" in said and "golden limit" not in said
