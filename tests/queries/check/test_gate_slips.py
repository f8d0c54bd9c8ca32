"""A gate does not pass because a file or a rule could not be understood."""

import gzip

import pytest
from logs import row


def test_a_file_that_cannot_be_read_fails_a_comparison_of_paths(cli, write):
    write("old/rows.jsonl", [row(1)]), write("new/rows.jsonl", [row(1)])
    assert cli("compare", "old", "new").code == cli("check", "old", "new").code == 0
    write("new/more.log.gz", gzip.compress(b"throughput: 1 samples/sec\n")[:10] + b"\xff" * 20)
    compared, checked = cli("compare", "old", "new", "--format", "json"), cli("check", "old", "new")
    assert (compared.code, len(compared.rows), len(compared.json["unreadable"])) == (1, 1, 1)
    assert (checked.code, "Failed: 1 file could not be read." in checked.out) == (1, True)
    assert 'errors="1"' in cli("check", "old", "new", "--format", "junit").out


@pytest.mark.parametrize(
    ("budget", "code", "said"),
    [
        ("{where: 'net metrc=throughput', min: 2000}", 2, "Did you mean metric?"),
        ("{where: 'net commit=v2', min: 2000}", 2, "commit is no key of a series"),
        ("{where: net, min: 2k tokens/s}", 2, "Did you mean tokens/s?"),
        ("{where: net, min: 2000 tokns/s}", 2, "Did you mean tokens/s?"),
        ("{where: net, min: 2000 tok/s}", 1, "under the budget"),
        ("{where: 'net params.model=big', min: 2000}", 0, "matches no result"),
        ("{where: elsewhere, min: 2000 rows/s}", 0, "matches no result"),
    ],
)
def test_a_slip_in_a_budget_is_an_error_and_a_budget_for_other_series_is_not(cli, db, write, budget, code, said):
    for commit in ("v1", "v2"):
        db.add("net", "throughput", 1000, unit="tokens/s", commit=commit)
    write("perfdb.yaml", f"check: {{budgets: [{budget}]}}")
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, said in " ".join((outcome.out + outcome.err).split())) == (code, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("perfdb-golden.yaml", "golden: [{mean: 1}]"),
        ("perfdb.yaml", "formats: [absent.yaml]"),
        ("perfdb.yaml", "run: {output: x}"),
    ],
)
def test_doctor_finds_a_fault_in_any_file_of_settings(cli, write, name, text):
    write(name, text)
    outcome = cli("doctor")
    assert (outcome.code, ".yaml" in outcome.out + outcome.err) == (2, True)
