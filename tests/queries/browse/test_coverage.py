import pytest
from parsing import SAMPLES

from perfdb.errors import UsageError

SPEC = "net:\n  cmd: python3 net.py {batch_size}\n  parameters:\n    batch_size: 1,2,4,8\n"
OTHER = "other:\n  cmd: python3 other.py\n"


def row(batch, commit, **more):
    return {"benchmark": "net", "metric": "latency", "unit": "ms", "value": batch} | {
        "params": {"batch_size": batch},
        "commit": commit,
        "hardware": "A100",
        **more,
    }


def states(answer):
    return [row.state for row in answer.rows]


@pytest.fixture
def history(db, write):
    write("benchmarks.yml", SPEC)
    failed = row(4, "v1.2", status="failed", failure="out of memory")
    write("runs.jsonl", [row(1, "v1.1"), row(1, "v1.2"), row(2, "v1.1"), row(4, "v1.1"), failed])
    db.ingest(".")
    return db


def test_at_a_commit_each_plan_is_measured_stale_failed_or_never(each_engine, history):
    answer = history.coverage(commit="v1.2")
    assert (states(answer), answer.headline) == (["measured", "stale", "failed", "never"], "1 of 4 measured")
    assert answer.rows[1].commit.name == "v1.1"


def test_overall_a_good_run_at_any_commit_counts(history):
    assert states(history.coverage()) == ["measured", "measured", "measured", "never"]


def test_a_commit_that_git_knows_needs_no_runs_but_an_unknown_one_is_an_error(git, history):
    git.commit()
    assert states(history.coverage(commit="HEAD")) == ["stale", "stale", "stale", "never"]
    with pytest.raises(UsageError, match="nearest known"):
        history.coverage(commit="v7")


def test_excluded_and_dirty_runs_do_not_measure_a_commit(db, write):
    write("benchmarks.yml", SPEC)
    write("runs.jsonl", [row(1, "v1.1", excluded="throttled"), row(2, "v1.1", dirty="ab12")])
    db.ingest(".")
    assert states(db.coverage(commit="v1.1"))[:2] == ["never", "stale"]


@pytest.mark.parametrize(
    ("where", "expected"),
    [("batch>=4", ["measured", "never"]), ("is:missing", ["never"]), ("hw:h100", ["never"] * 4), ("size_8", ["never"])],
)
def test_a_filter_picks_plans_and_the_runs_that_count(history, where, expected):
    assert states(history.coverage(where)) == expected


def test_json_carries_what_a_runner_needs(each_engine, history, cli, folder):
    answer = cli("coverage", "--commit", "v1.2", "--format", "json").json
    last = answer["rows"][-1]
    assert (last["name"], last["kind"], last["state"]) == ("net_batch_size_8", "timing", "never")
    assert (last["details"]["command"], last["location"]) == ("python3 net.py 8", str(folder / "benchmarks.yml"))
    assert (answer["planned"], answer["measured"]) == (4, 1)


def test_the_grid_has_a_headline_a_mark_for_each_plan_and_the_reasons_for_failures(history, cli):
    lines = cli("coverage", "--commit", "v1.2").out.split("\n")
    assert lines[0] == "1 of 4 measured at v1.2"
    assert [line.split() for line in lines[2:4]] == [["benchmark", "b1", "b2", "b4", "b8"], ["net", "●", "○", "!", "·"]]
    assert "net_batch_size_4: out of memory" in lines[6]


@pytest.mark.parametrize("edits", [[OTHER], [SPEC + OTHER, OTHER], [SPEC + OTHER, SPEC], [OTHER, SPEC]])
def test_the_newest_content_of_an_edited_spec_gives_the_plans(db, write, edits):
    for text in (SPEC, *edits):
        db.ingest(write("benchmarks.yml", text))
    assert {row.plan.benchmark for row in db.coverage().rows} == {edits[-1].partition(":")[0]}


def test_copies_of_a_spec_plan_each_run_once(db, write):
    write("monday/benchmarks.yml", SPEC)
    write("tuesday/benchmarks.yml", "# reviewed\n" + SPEC)
    db.ingest(".")
    assert len(db.coverage().rows) == 4


def test_a_run_that_could_be_of_several_plans_counts_for_none(db, write):
    write("a/b/c/reader.config.yaml", (SAMPLES / "tpu-perf-nntc-config/reader.nntc.config.yaml").read_text())
    write("bert.csv", "name,exact_match,f1\nreader-small-FP32,80.10%,87.20%\n")
    db.ingest(".")
    answer = db.coverage()
    assert answer.headline == "0 of 10 measured"
    assert "--set hardware=" in answer.notes[1]


def test_with_no_plans_it_says_what_to_ingest(db, write, cli):
    db.ingest(write("runs.jsonl", [row(1, "v1.1")]))
    assert "Ingest a harness file" in cli("coverage").out


def test_the_list_of_sources_says_how_many_runs_a_spec_plans(history):
    assert [(row.runs, row.notes) for row in history.sources("benchmarks.yml").rows] == [(0, ["plans 4 runs"])]
