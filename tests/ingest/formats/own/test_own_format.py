"""perfdb's own JSON lines and CSV, in and out."""

import json
import math

import pytest
from logs import CUT_OFF_PROOF_POINT, proof_point, row, steps

import perfdb


def test_only_a_benchmark_a_metric_and_a_value_or_samples_are_needed(db, write):
    write(
        "rows.jsonl", [{"benchmark": "net", "metric": "latency", "unit": "msec", "samples": [9, 1, 2, 3], "warmup": 1}]
    )
    db.ingest("rows.jsonl")
    (found,) = db.export()
    assert (found["value"], found["unit"], found["better"]) == (0.002, "s", "lower")
    assert found["samples"] == [0.009, 0.001, 0.002, 0.003]


def test_lines_that_agree_are_one_run_until_a_metric_repeats(db, write):
    write("rows.jsonl", [row(), row(benchmark="other"), row(metric="loss"), row(), row(metric="loss")])
    assert db.ingest("rows.jsonl").added == 3


def test_lines_with_one_run_key_are_one_run_within_their_file(db, write):
    for name, value in (("a", 1), ("b", 2)):
        write(
            f"{name}.jsonl", [row(value, run="1"), row(value, run="2"), row(value, run="1", metric="loss", time=None)]
        )
    assert db.ingest("a.jsonl", "b.jsonl").added == 4


def test_a_direction_is_never_guessed(db, write):
    write("rows.jsonl", [row(metric="wobble"), row(metric="score", better="higher"), row(metric="valid_loss")])
    db.ingest("rows.jsonl")
    assert [found["better"] for found in db.export()] == [None, "higher", "lower"]


@pytest.mark.parametrize("format", ["jsonl", "json", "csv"])
def test_an_export_loses_nothing_and_adds_nothing_to_its_own_database(each_engine, db, write, cli, git, format):
    commit = git.commit("=SUM(A1)")
    odd = [row(value, benchmark="@odd", env={"a": "1,\u202f5"}) for value in (math.nan, math.inf, -math.inf, 0, -2.5)]
    write("logs/odd.jsonl", [*odd, row(better=None, samples=[1, math.nan], steps=[0, 5], dirty="1f2e", excluded="hot")])
    write("logs/a.log", proof_point() + CUT_OFF_PROOF_POINT), write("logs/b.log", steps(10, 20))
    db.ingest("logs", commit=commit)
    before = cli("export").out
    write(f"out/all.{format}", cli("export", "--format", format).out)

    assert db.ingest("out").added == 0
    assert cli("export").out == before
    with perfdb.open("new.db", folder="out") as new:
        assert not new.ingest(f"all.{format}").warnings
        assert cli("export", "--db", "out/new.db").out == before
        assert new.ingest("../logs").added == 0


def test_an_exported_run_that_was_changed_is_another_run(db, write):
    write("rows.jsonl", [row()])
    db.ingest("rows.jsonl")
    write("changed.jsonl", [found | {"value": 2.0, "commit": "b"} for found in db.export()])
    assert db.ingest("changed.jsonl").added == 1


def test_json_spells_nan_and_infinity_as_strings(write, cli):
    write("rows.jsonl", [row(math.nan), row("-Infinity"), row(math.inf)])
    cli("ingest", "rows.jsonl")
    assert [json.loads(line)["value"] for line in cli("export").out.splitlines()] == ["NaN", "-Infinity", "Infinity"]


def test_csv_holds_no_formula(write, cli):
    write("rows.jsonl", [row(-1, benchmark="=cmd()")])
    cli("ingest", "rows.jsonl")
    assert cli("list", "--format", "csv").out.splitlines()[1].startswith("'=cmd(),,,box,latency,s,lower,-1.0")


def test_a_bad_line_is_named_and_costs_no_other(db, write):
    write("rows.jsonl", json.dumps(row()) + "\n" + json.dumps(row("fast")) + '\n{"benchmark": "net", "met')
    summary = db.ingest("rows.jsonl")
    assert summary.added == 1
    assert [warning.line for warning in summary.warnings] == [2, 3]
    assert "'fast', not a number" in summary.warnings[0].message


def test_csv_is_read_as_a_spreadsheet_saves_it(db, write):
    write(
        "rows.csv",
        "Nightly\r\nBenchmark;Metric;Value;Unit;Batch_Size;Time\r\n;;;;;\r\nnet;latency;4,25;ms;8;31.01.2026\r\n",
    )
    db.ingest("rows.csv")
    (found,) = db.export()
    assert (found["value"], found["params"], found["time"]) == (0.00425, {"batch_size": 8}, "2026-01-31T00:00:00Z")


def test_add_stores_one_run_a_number_even_when_typed_twice(cli, db):
    for _ in range(2):
        assert cli("add", "net", "loss", "-0.5", "1,200.5, 3", "--commit", "a").code == 0
    assert [found["value"] for found in db.export()] == [-0.5, 1200.5, 3] * 2


def test_add_names_an_option_that_it_does_not_have(cli):
    assert "no option --hardwre" in cli("add", "net", "latency", "-4", "--hardwre", "L4").err


def test_add_refuses_what_is_no_number(cli):
    outcome = cli("add", "net", "latency", "4,5")
    assert (outcome.code, "4,5 is not a number" in outcome.err) == (2, True)


@pytest.mark.parametrize(("values", "read"), [(["8,125", "1,75"], [8.125, 1.75]), (["8,125", "1,250"], None)])
def test_a_comma_between_semicolons_is_settled_by_its_own_column_or_refused(db, write, values, read):
    write("rows.csv", "benchmark;metric;params.rate;value\n" + "".join(f"net;loss;0.25;{value}\n" for value in values))
    summary = db.ingest("rows.csv")
    if read:
        assert [found["value"] for found in db.export()] == read
    else:
        assert "8,125 could have a decimal comma" in summary.unreadable[0].message


@pytest.mark.parametrize(
    "layout",
    [
        lambda rows: "[" + ",\n".join(map(json.dumps, rows)) + "]",
        lambda rows: "[\n " + ",\n ".join(map(json.dumps, rows)) + "\n]",
        lambda rows: json.dumps({"rows": rows}, indent=2),
        lambda rows: json.dumps({"rows": rows}),
    ],
)
def test_an_array_of_rows_is_read_whole_however_its_lines_are_broken(db, write, layout):
    summary = db.ingest(write("rows.json", layout([row(1), row(2), row(3)])))
    assert (summary.added, summary.warnings) == (3, [])


@pytest.mark.parametrize("format", ["csv", "json"])
@pytest.mark.parametrize("query", ["list", "history", "matrix", "matrix --across batch_size", "show batch=1"])
def test_a_saved_answer_is_not_taken_for_further_runs(db, write, cli, query, format):
    rates = [row(size, metric="throughput", commit="v1", params={"batch_size": size}) for size in (1, 2)]
    db.ingest(write("logs/rows.jsonl", rates))
    write(f"logs/report.{format}", cli(*query.split(), "--format", format).out)
    summary = db.ingest("logs")
    assert (summary.added, summary.updated) == (0, 0)
    assert "an answer that perfdb printed" in summary.no_result[0].message


def test_a_column_that_names_device_models_keeps_them_apart(db, write):
    summary = db.ingest(
        write("a.csv", "benchmark,metric,value,gpu,sha\nnet,latency,4,A100,v1\nnet,latency,2,H100,v1\n")
    )
    assert [one["hardware"] for one in db.export()] == ["A100", "H100"]
    assert [notice.message for notice in summary.warnings] == [
        "sha is kept in env. If it is the commit, call it commit."
    ]
    db.ingest(write("b.csv", "benchmark,metric,value,device\nother,latency,4,cuda:0\n"))
    assert next(db.export("other"))["hardware"] is None


def test_an_export_of_one_metric_adds_nothing_to_its_own_database(db, write):
    db.ingest(write("a.log", proof_point()))
    before = list(db.export())
    summary = db.ingest(write("v1.2/fp16/part.jsonl", list(db.export("metric=throughput"))))
    assert (summary.added, summary.updated, list(db.export())) == (0, 0, before)


def test_an_export_fills_the_blanks_of_a_known_run_and_brings_its_exclusion(db, write):
    db.ingest(write("a.log", steps(10)))
    with perfdb.open("other.db") as other:
        other.ingest("a.log", commit="v1")
        other.exclude("*", "throttled")
        write("all.jsonl", list(other.export()))
    assert db.ingest("all.jsonl").updated == 1
    db.reingest()
    assert [(one["commit"], one["excluded"]) for one in db.export()] == [("v1", "throttled")]
    db.exclude("*", undo=True)
    db.ingest(write("again.jsonl", [one | {"excluded": "hot"} for one in db.export()]))
    assert next(db.export())["excluded"] is None


def test_an_export_does_not_go_through_a_chain_of_aliases_again(db, write):
    write("perfdb.yaml", "aliases: {benchmark: {aa: bb, bb: cc}, metric: {lat: latency, latency: wall}}")
    db.ingest(write("rows.jsonl", [row(1, benchmark="aa", metric="lat"), row(2, benchmark="bb")]))
    with perfdb.open("new.db") as new:
        new.ingest(write("all.jsonl", list(db.export())))
        assert [(one["benchmark"], one["metric"]) for one in new.export()] == [("bb", "latency"), ("cc", "wall")]


def test_an_export_is_known_under_a_metric_alias_that_came_later(db, write):
    db.ingest(write("rows.jsonl", [row(metric="lat")]))
    write("all.jsonl", list(db.export())), write("perfdb.yaml", "aliases: {metric: {lat: latency}}")
    with perfdb.open() as today:
        today.ingest("all.jsonl")
        assert len(list(today.export())) == 1
