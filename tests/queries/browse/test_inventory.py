import pytest

from perfdb.api.internal import Workbench


def result(benchmark, hardware, commit, **more):
    return {"benchmark": benchmark, "hardware": hardware, "commit": commit, "metric": "latency", "value": 2} | more


@pytest.fixture
def stored(db, write):
    first = [result("ash", "L4", "v1", env={"host": "n1"}), result("ash", "H100", "v1"), result("yew", "L4", "v1")]
    second = [result("ash", "L4", "v2"), result("yew", "L4", "v2", status="failed", failure="diverged")]
    db.ingest(write("logs/monday.jsonl", first))
    db.ingest(write("logs/tuesday.jsonl", second), write("logs/notes.txt", "No figures.\n"))
    return db


def counts(values):
    return [(row.value, row.count) for row in values.rows]


def test_values_count_series_or_results_under_the_filter(each_engine, stored):
    assert counts(stored.values("hw")) == [("L4", 2), ("H100", 1)]
    assert counts(stored.values("hardware", "commit=v2")) == [("L4", 2)]
    assert counts(stored.values("commit")) == [("v2", 2), ("v1", 3)]
    assert counts(stored.values("commit", "ash")) == [("v2", 1), ("v1", 2)]
    assert counts(stored.values("host")) == [("n1", 1), (None, 4)]
    assert dict(counts(stored.values())).items() >= {"benchmark": 2, "commit": 2, "host": 1}.items()


def test_an_unknown_key_gets_a_suggestion(stored, cli):
    refused = cli("values", "hots")
    assert (refused.code, "Did you mean host?" in refused.err) == (2, True)


def test_sources_are_picked_by_their_path_or_by_their_runs(each_engine, stored):
    def listed(where):
        return {row.path.removeprefix("logs/"): (row.status, row.runs) for row in stored.sources(where).rows}

    assert listed("") == {"monday.jsonl": ("ok", 3), "tuesday.jsonl": ("failed", 2), "notes.txt": ("skipped", 0)}
    assert listed("monday") == {"monday.jsonl": ("ok", 3)}
    assert listed("ash") == {"monday.jsonl": ("ok", 2), "tuesday.jsonl": ("ok", 1)}
    assert listed("is:failed") == {"tuesday.jsonl": ("failed", 1)}
    assert stored.sources(limit=1).notes == ["Only the first 1 are listed. A filter finds the others."]


def test_the_runs_of_files_are_listed_with_their_failures(stored, cli):
    rows = cli("sources", "--runs", "yew", "--format", "json").rows
    assert [(row["commit"], row["failure"]) for row in rows] == [("v2", "diverged"), ("v1", None)]
    assert "diverged" in cli("sources").out


def test_a_log_of_many_chunks_has_its_length(db, write):
    rows = [result(f"net{n % 7}", "L4", "v1", env={"note": "x" * 900}) for n in range(4000)]
    db.ingest(write("long.jsonl", rows))
    assert Workbench(db).log_length(db.sources().rows[0].stored) == 4000


def test_a_filter_for_a_series_keeps_only_the_terms_on_runs(stored):
    series = stored.list("ash hw:l4").rows[0].series
    narrowed = Workbench(stored).filter_for(series, "yew is:worse hw:h100 commit=v2")
    assert narrowed == "benchmark=ash metric=latency hardware=L4 commit=v2"


def test_history_draws_dots_for_the_first_few_series_and_only_in_a_table(db, write, cli):
    db.ingest(write("a.jsonl", [result(f"net{i}", "L4", f"v{n}", value=5 + n) for i in range(6) for n in range(4)]))
    table = cli("history", "net").out
    assert (table.count("└"), table.count("•")) == (4, 16)
    assert not any("\u2800" <= letter <= "\u28ff" for letter in table)
    assert "└" not in cli("history", "net", "--format", "markdown").out
