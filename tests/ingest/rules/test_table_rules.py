"""Rule files for tables and nested documents."""

import json

import pytest

from perfdb.errors import UsageError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Priority
from perfdb.ingest.rules.formats import is_rule_file, proved_format

PLAIN = """
fields:
  model: benchmark
  gpu: hardware
  batch: param
  latency_ms: {metric: latency, unit: ms}
  status: failure
"""


@pytest.fixture
def read(tmp_path):
    def read(rule, text, path="results"):
        (tmp_path / "mine.yaml").write_text(rule)
        format, _ = proved_format(tmp_path / "mine.yaml", Priority.USER)
        document = Document.of(text, path)
        read.warnings = document.warnings
        return list(format.parse(document)) if format.recognise(document) else None

    return read


def values(run):
    return {result.metric: result.value for result in run.results}


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("r.csv", "model,gpu,batch,latency_ms,status\nbert,A100,8,4.5,ok\n"),
        ("r.csv", "My runs;;;;\n\nModel;GPU;Batch;Latency_ms;Status\nbert;A100;8;4,5;OK\n"),
        ("r.md", "| model | gpu | batch | latency_ms |\n|---|---|---|---|\n| bert | A100 | 8 | **4.5** |\n"),
        ("r.json", '[{"model": "bert", "gpu": "A100", "batch": 8, "latency_ms": 4.5, "status": null}]'),
        ("r.jsonl", '{"model": "bert", "gpu": "A100", "batch": 8, "latency_ms": "4500 us"}\n'),
        ("r.yaml", "- {model: bert, gpu: A100, batch: 8, latency_ms: 4.5 ± 0.1}\n"),
    ],
)
def test_one_rule_reads_the_same_fields_from_any_kind_of_file(read, path, text):
    [run] = read(PLAIN, text, path)
    assert (run.benchmark, run.hardware, run.params, run.failure) == ("bert", "A100", {"batch_size": "8"}, None)
    assert values(run) == {"latency": 0.0045}


def test_a_file_with_other_columns_is_not_recognised(read):
    assert read(PLAIN, "host,port,latency_ms\na,80,4\n") is None


def test_failures_come_from_a_status_and_from_cells(read):
    rows = "a,T4,1,OOM,\nb,T4,1,3,diverged\nc,T4,1,N/A,\nd,T4,1,,\n"
    runs = read(PLAIN, f"model,gpu,batch,latency_ms,status\n{rows}")
    assert [run.failure for run in runs] == ["out of memory", "diverged", "latency_ms is N/A"]


def test_a_field_with_no_role_is_warned_of(read):
    read(PLAIN, "model,gpu,batch,latency_ms,threads\na,T4,1,2,4\n")
    assert "no role to threads" in read.warnings[0].message


def test_keys_of_a_nested_document_become_fields_and_results_keep_their_lines(read):
    rule = """
rows: 'results.{model}'
fields: {model: benchmark, system.gpu: hardware, 'latency.*': {metric: 'latency_{1}'}, times: {metric: time, unit: s}}
"""
    results = {"bert": {"latency": {"unit": "ms", "p99": 7}, "times": [1, 9, 2]}, "gpt": {"latency": {"p99": 2}}}
    bert, gpt = read(rule, json.dumps({"system": {"gpu": "L4"}, "results": results}, indent=1))
    assert (bert.hardware, values(bert), gpt.benchmark) == ("L4", {"latency_p99": 0.007, "time": 2}, "gpt")
    assert bert.results[0].line == 9


def test_a_column_may_have_context_of_its_own(read):
    rule = "fields: {op: benchmark, '* ms': {metric: latency, unit: ms, context: {hardware: '{1}'}}}"
    runs = read(rule, "op,A100 ms,T4 ms\nadd,1,3\n")
    assert [(run.hardware, values(run)) for run in runs] == [("A100", {"latency": 0.001}), ("T4", {"latency": 0.003})]


def test_a_long_table_is_turned(read):
    rule = "turn: {names: metric, values: value, unit: unit}\nfields: {model: benchmark, took: result, seed: env}"
    runs = read(rule, "model,metric,value,unit\na,took,2,ms\nb,took,3,s\na,seed,7,\n")
    assert [(run.benchmark, values(run), run.env) for run in runs] == [
        ("a", {"took": 0.002}, {"seed": "7"}),
        ("b", {"took": 3}, {}),
    ]


def test_rows_with_steps_are_samples_until_the_steps_start_again(read):
    first, second = read("fields: {epoch: step, loss: result}", "epoch,loss\n1,0.9\n2,0.5\n1,0.8\n")
    assert (values(first), list(first.results[0].samples), values(second)) == ({"loss": 0.5}, [0.9, 0.5], {"loss": 0.8})


def test_patterns_give_rows_and_the_context_above_them(read):
    rule = r"""
lines: '^ *(?P<size>\d+) +(?P<us>\S+) +(?P<wrong>\d+)$'
context: {hardware: {pattern: 'on (.+)'}}
fields: {size: param, us: {metric: time, unit: us}, wrong: failure}
"""
    runs = read(rule, "on T4\n 8 2.0 0\non L4\n 8 1.0 3\n")
    assert [(run.hardware, run.failure) for run in runs] == [("T4", None), ("L4", "wrong is 3")]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("fields: {a: parm, b: result}", "fields.a: expected one of .* Did you mean param"),
        ("fields: {a: param}", "name at least one result"),
        ("fields: {a: {pattern: '('}}", "fields.a.pattern"),
        (PLAIN + 'samples: [{lines: "model,latency_ms\\na,2", expect: {latency: 3}}]', "expects 3, but .* 2 ms"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_key(read, rule, message):
    with pytest.raises(UsageError, match=message):
        read(rule, "")


def test_a_rule_file_is_not_read_as_results():
    assert is_rule_file(Document.of(PLAIN, "mine.yaml"))
