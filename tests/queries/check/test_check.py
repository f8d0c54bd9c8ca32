import csv
import io
import shlex
import statistics
from xml.etree import ElementTree

import pytest
from comparing import runs, steady, store

from perfdb.errors import UsageError
from perfdb.report.layouts.judge.compare import comparison_sheet
from perfdb.report.renderers.text import render_text


@pytest.fixture
def slower(db, write):
    """From v1 to v2 the encoder is 8% slower, and the decoder the same."""
    decoder = (steady(commit, 30, benchmark="decoder") for commit in ("v1", "v2"))
    store(db, write, steady("v1", 10), steady("v2", 10.8), *decoder)


def test_exit_codes_tell_pass_regression_error_and_doubt_apart(each_engine, db, write, cli, slower):
    store(db, write, runs("v3", 10), runs("v4", 50), runs("v5", 1, benchmark="other"))
    calls = {"v2..v1": 0, "v1..v2": 1, "v1..v9": 2, "v3..v4": 3, "v2..v2": 3, "v4..v5": 1}
    assert {span: cli("check", "--commit", span).code for span in calls} == calls
    assert cli("check", "--commit", "v1..v2", "--where", "nothing").code == 3
    assert cli("check", "--commit", "v4..v5", "--allow", "missing").code == 3
    assert cli("check", "--commit", "v3..v4", "--allow", "suspects").code == 0
    assert cli("compare", "--commit", "v1..v2").code == 0


def test_a_crash_fails_the_gate_unless_it_is_allowed(db, write, slower):
    store(db, write, steady("v3", 10.8), runs("v3", 1, benchmark="decoder", status="failed", failure="killed"))
    assert db.check("v2..v3").exit_code == 1
    write("perfdb.yaml", "check: {allow: failed}")
    with type(db)() as configured:
        assert configured.check("v2..v3").exit_code == 0


def test_two_paths_are_gated_with_no_database(write, cli, folder):
    write("old.jsonl", steady(None, 10)), write("new.jsonl", steady(None, 50))
    outcome = cli("check", "old.jsonl", "new.jsonl", "--tolerance", "10%")
    assert (outcome.code, outcome.err, (folder / ".perfdb").exists()) == (1, "", False)


@pytest.mark.parametrize(
    ("section", "code", "said"),
    [
        ("tolerance: 10%", 0, "Within its tolerance of 10%"),
        ("{tolerance: 10%, tolerances: [{where: encoder, within: 5%}]}", 1, "1 confirmed worse"),
        ("tolerances: [{where: 'hw:l4 metric=latency', within: 9%}]", 0, "1 regression let through"),
        ("tolerances: [{where: 'threads=4', within: 9%}]", 1, "threads=4 matches no result"),
        ("{tolerance: 10%, budgets: [{where: decoder, max: 25ms}]}", 1, "ms is over the budget of 25.00 ms"),
        ("{tolerance: 10%, budgets: [{where: decoder, max: 0.031}]}", 0, "1 limit met"),
        ("{tolerance: 10%, budgets: [{where: decoder, target: 29 ms}]}", 1, "over the target"),
        ("{tolerance: 10%, budgets: [{where: decoder, min: 5 GiB}]}", 3, "matches no result in B"),
    ],
)
def test_tolerances_and_budgets_come_from_the_settings(write, cli, slower, section, code, said):
    write("perfdb.yaml", f"check:\n  {section}\n")
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, said in outcome.out) == (code, True)


@pytest.mark.parametrize(
    ("section", "said"),
    [
        ("tolerence: 5%", "Did you mean tolerance?"),
        ("tolerance: 0.5", "check.tolerance: expected a percentage"),
        ("allow: [mising]", "Did you mean missing?"),
        ("budgets: [{where: a}]", "check.budgets[1]: a budget needs min, max or target"),
        ("budgets: [{max: 3ms}]", "say which series"),
        ("budgets: [{where: a, max: fast}]", "expected a number and its unit"),
    ],
)
def test_a_mistake_in_the_settings_names_its_key(write, cli, slower, section, said):
    write("perfdb.yaml", f"check:\n  {section}\n")
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, said in outcome.err) == (2, True)


def test_a_target_needs_no_baseline(db, write, cli):
    write("perfdb.yaml", "check: {budgets: [{where: metric=throughput, target: 900 tokens/s}]}")
    store(db, write, runs("v1", 900, metric="throughput", unit="tokens/s"))
    assert cli("check", "--commit", "v1").code == 0
    store(db, write, runs("v2", 899.5, metric="throughput", unit="tokens/s"))
    assert cli("check", "--commit", "v2").code == 1


def test_an_accepted_regression_stops_failing_until_it_is_withdrawn(each_engine, cli, slower):
    assert cli("accept", "--commit", "v1..v2").code == 2
    assert cli("accept", "--commit", "v1..v2", "--where", "decoder", "--reason", "No").code == 2
    assert cli("accept", "--commit", "v1..v2", "--reason", "Wider layers").code == 0
    outcome = cli("check", "--commit", "v1..v2")
    assert (outcome.code, "Accepted: Wider layers" in outcome.out) == (0, True)
    assert cli("accept", "--commit", "v1..v2", "--undo").code == 0
    assert cli("check", "--commit", "v1..v2").code == 1


def test_an_acceptance_covers_neither_a_further_nor_a_later_regression(each_engine, db, write, slower):
    db.accept("v1..v2", reason="Wider layers")
    store(db, write, steady("v3", 10.8), steady("v4", 12), steady("v5", 10), steady("v6", 10.8))
    codes = [db.check(span, where="encoder").exit_code for span in ("v1..v3", "v1..v4", "v5..v6")]
    assert codes == [0, 1, 1]


def test_golden_values_are_written_from_typed_runs_and_then_enforced(each_engine, cli):
    speeds = [5210.5, 5188.25, 5231.75, 5202.5, 5219.25, 5195.5]
    mean, deviation = statistics.geometric_mean(speeds), statistics.stdev(speeds)

    def add(commit, speed, memory):
        cli("add", "lm", "throughput", *speed, "--unit", "wps", "--commit", commit)
        cli("add", "lm", "memory_peak[cuda:0]", memory, "--unit", "B", "--commit", commit)

    add("v1", speeds, 2_000_000)
    memory, speed = cli("golden", "--commit", "v1", "--format", "json").rows
    assert (speed["mean"], speed["limit"], memory["limit"]) == pytest.approx((mean, mean - 3 * deviation, 2_200_000))
    add("v2", [mean - 2.9 * deviation], 2_190_000), add("v3", [mean - 3.1 * deviation], 2_210_000)
    outcomes = [
        cli("check", "--commit", f"v1..{head}", "--tolerance", "50%", "--format", "json") for head in ("v2", "v3")
    ]
    assert [[row["outcome"] for row in outcome.rows] for outcome in outcomes] == [["pass"] * 2, ["fail"] * 2]


def test_golden_values_of_other_series_are_kept_and_a_dry_run_writes_none(db, folder, slower):
    assert not db.golden("v1", dry_run=True).file.exists()
    db.golden("v1", where="encoder"), db.golden(where="decoder")
    assert db.check("v1..v2").limits_checked == 2


def test_junit_and_csv_carry_the_same_rows(db, write, cli, slower):
    name = 'a<b>&"\uffff'
    store(db, write, runs("v1", 10, benchmark=name), runs("v2", 20, benchmark=name))
    suite = ElementTree.fromstring(cli("check", "--commit", "v1..v2", "--format", "junit").out)[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    rows = csv.DictReader(io.StringIO(cli("check", "--commit", "v1..v2", "--format", "csv").out))
    assert [(row["outcome"], row["head_runs"]) for row in rows] == [("fail", "6"), ("doubt", "1"), ("pass", "6")]


def test_a_comment_is_brief_when_all_is_well(db, write, cli):
    store(db, write, *(steady(commit, 10, benchmark=f"m{n}") for n in range(20) for commit in ("v1", "v2")))
    comment = cli("check", "--commit", "v1..v2", "--format", "markdown").out
    assert (comment.startswith("✓ Passed"), len(comment) < 200) == (True, True)


def test_a_long_comment_is_cut_to_fit_with_the_worst_kept_and_names_escaped(db, write, cli):
    for commit, step in (("v1", 0), ("v2", 1)):
        names = (f"@team|<img>{'x' * 90}{n}" for n in range(700))
        store(db, write, *(runs(commit, 10 + step * (5 + n), benchmark=name) for n, name in enumerate(names)))
    comment = cli("compare", "--commit", "v1..v2", "--format", "markdown").out
    assert 30_000 < len(comment) < 65_535
    assert "x699 " in comment and "x0 " not in comment and "Not shown" in comment
    assert "<img>" not in comment and "@team" not in comment


@pytest.mark.parametrize("width", [80, 120])
def test_long_names_cost_a_terminal_none_of_the_figures(db, write, width):
    for device in ("A100 SXM4 80GB", "H100 SXM5 80GB"):
        facts = {"benchmark": "a_long_name_for_a_language_model", "hardware": device, "params": {"batch_size": 128}}
        store(db, write, steady("v1", 10, **facts), steady("v2", 12, **facts))
    text = render_text(comparison_sheet(db.compare("v1..v2")), width=width)
    assert max(map(len, text.splitlines())) <= width
    assert all(part in text for part in ("a_long_name_for_a_language_model b128", "→ 12.00 ms", "+20.0%", "±", "6+6"))


def crashes(commit, times, benchmark="decoder"):
    return runs(commit, *[1] * times, benchmark=benchmark, status="failed", failure="killed")


def test_what_was_failing_at_the_base_does_not_fail_the_gate(db, write, cli):
    broken = (crashes(commit, 1, f"broken{number}") for commit in ("v1", "v2") for number in range(8))
    store(db, write, steady("v1", 10), steady("v2", 5), *broken)
    outcome = cli("check", "--commit", "v1..v2")
    assert outcome.code == 0 and "1 better · 8 still failing" in outcome.out
    assert outcome.out.count("! failed") == 3


@pytest.mark.parametrize(("failed", "allow", "code"), [(1, [], 0), (5, [], 3), (5, ["--allow", "failed"], 0)])
def test_crashes_beside_good_runs_are_said_and_a_majority_is_a_doubt(db, write, cli, failed, allow, code):
    store(db, write, steady("v1", 10), steady("v2", 10, times=3), crashes("v2", failed, "encoder"))
    outcome = cli("check", "--commit", "v1..v2", *allow)
    assert outcome.code == code and "Some runs of encoder failed at the head" in outcome.out


def test_a_pass_says_how_much_could_not_be_told(db, write, cli):
    store(db, write, runs("v1", 10), runs("v2", 10.3))
    assert "no regression found, but 1 of 1 series unsure" in cli("check", "--commit", "v1..v2").out


def test_a_time_of_zero_can_be_accepted(db, write):
    store(db, write, steady("v1", 10), steady("v2", 0))
    assert db.check("v1..v2").exit_code == 3
    db.accept("v1..v2", reason="The step is folded away")
    assert db.check("v1..v2").exit_code == 0


def test_the_advised_command_accepts_what_was_checked_and_no_more(db, write, cli, slower):
    tuned = (steady(f"v{n}", 10 * n, benchmark="ranker", params={"batch_size": 8 * n}) for n in (1, 2))
    store(db, write, *tuned)
    check = ("check", "--commit", "v1..v2", "--best", "batch_size", "--where", "ranker hw:l4")
    advised = shlex.split(cli(*check).out.partition("If this is meant: perfdb ")[2])
    assert (cli(*advised).code, cli(*check).code) == (0, 0)
    assert db.check("v1..v2", where="encoder").exit_code == 1


def test_a_tolerance_is_a_share_or_a_percentage_and_never_a_bare_percent(db, write):
    store(db, write, steady("v1", 10), steady("v2", 20))
    assert [db.check("v1..v2", tolerance=given).exit_code for given in (0.05, "5%", "150%")] == [1, 1, 0]
    with pytest.raises(UsageError, match="a percentage such as 5%"):
        db.check("v1..v2", tolerance=5)


def test_a_series_that_was_failing_already_is_not_counted_as_accepted(db, write):
    crashes = (runs(commit, 1, benchmark="other", status="failed", failure="killed") for commit in ("v1", "v2"))
    store(db, write, steady("v1", 10), steady("v2", 20), *crashes)
    assert [row.series.benchmark for row in db.accept("v1..v2", reason="wider").rows] == ["encoder"]


def test_a_suspect_whose_base_is_an_earlier_commit_says_how_to_confirm_it(db, write):
    store(db, write, runs("v1", 10), runs("v2", 1, benchmark="other"), runs("v3", 20))
    row = next(row for row in db.compare("v2..v3").rows if row.suspect)
    assert "To have --confirm run it again, make v1 the base." in row.notes
