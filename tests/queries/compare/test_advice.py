"""What a comparison says of the series that it leaves out, and that its advice can be followed."""

import shlex

from comparing import steady, store, verdicts


def follow(cli, comparison):
    (note,) = (note for note in comparison.notes if "perfdb edit" in note)
    assert cli(*shlex.split(note.partition(": perfdb ")[2])).code == 0


def test_a_new_param_comes_with_the_edit_that_fills_it_in(cli, db, write):
    store(db, write, steady("v1", 10, benchmark="a b"), steady("v2", 12, benchmark="a b", params={"seq_len": 128}))
    follow(cli, db.compare("v1..v2"))
    assert verdicts(db.compare("v1..v2")) == {"a b": "worse"}


def test_a_rename_comes_with_the_edit_that_joins_the_series(cli, db, write):
    store(db, write, steady("v1", 10, benchmark="old"), steady("v2", 30, benchmark="new"))
    follow(cli, db.compare("v1..v2"))
    assert verdicts(db.compare("v1..v2")) == {"new": "worse"}


def test_excluded_runs_are_counted_where_they_explain_a_gap(db, write):
    store(db, write, steady("v1", 10), steady("v2", 10))
    db.exclude("commit:v2", "throttled")
    assert "Left out: 6 excluded runs of v2." in db.compare("v1..v2").notes


def test_an_edit_that_was_tried_on_one_benchmark_has_not_lost_the_others(db, write):
    suite, edited = {"env": {"launch": "a1"}}, {"dirty": "1f2e"}
    others = steady("v1", 5, benchmark="elsewhere"), steady("v1", 7, benchmark="dropped", **suite)
    store(db, write, steady("v1", 10, **suite), *others, steady("v1", 8, **suite, **edited))
    found = db.compare("v1..v1-dirty")
    assert verdicts(found) == {"encoder": "better", "dropped": "missing"}
    assert "Left out: 1 series not run with these changes." in found.notes


def test_a_percentile_for_which_a_model_had_too_few_calls_does_not_fail_the_gate(db, write):
    model = {"env": {"launch": "a1", "inputs": "ids int64[1, 8]"}}
    store(db, write, steady("v1", 19.9, **model), steady("v1", 25, metric="latency_p99", **model))
    store(db, write, steady("v2", 20.1, **model))
    assert db.check("v1..v2").exit_code == 0
    store(db, write, steady("v1", 9, benchmark="log", metric="latency_p99"), steady("v2", 5, benchmark="log"))
    assert db.check("v1..v2").exit_code == 1


def test_a_main_branch_of_another_name_is_suggested(cli, db, git):
    db.add("net", "latency", [1], commit=git.commit())
    assert "Did you mean main?" in cli("check", "--commit", "master...HEAD").err


def test_two_commits_in_place_of_two_paths_get_the_flag_that_they_need(cli):
    assert "--commit HEAD~1..HEAD" in cli("compare", "HEAD~1", "HEAD").err


def test_a_backend_is_named_only_for_the_benchmarks_that_have_two(cli, db, write):
    for commit, level in (("v1", 10), ("v2", 20)):
        both = (steady(commit, level, backend=name) for name in ("torch", "onnxruntime"))
        store(db, write, *both, steady(commit, level, benchmark="lone", backend="tensorrt"))
    for words in (["list"], ["compare", "--commit", "v1..v2"], ["changes"], ["golden", "--dry-run"]):
        shown = cli(*words).out
        assert ("encoder onnxruntime" in shown, "lone" in shown, "tensorrt" in shown) == (True, True, False)


def test_a_gate_whose_base_was_never_measured_cannot_tell_and_still_holds_budgets(cli, db, git, write):
    git.commit()
    store(db, write, steady(git.commit(), 10))
    undecided = cli("check", "--commit", "HEAD~1..HEAD")
    assert (undecided.code, "Measure it first" in undecided.out) == (3, True)
    write("perfdb.yaml", "check: {budgets: [{where: encoder, max: 5ms}]}")
    assert cli("check", "--commit", "HEAD~1..HEAD").code == 1
