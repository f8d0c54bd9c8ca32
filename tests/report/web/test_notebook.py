"""Answers in a notebook."""

import html
import io
import sys
from types import SimpleNamespace

import pandas
import pytest

import perfdb
from perfdb.report.web import notebook, vega


def test_each_param_is_a_column_and_one_whose_name_is_taken_keeps_its_prefix(db):
    db.record("net", {"latency": 1}, params={"batch_size": 8, "runs": "many"}, commit="v1")
    db.record("sort", {"latency": 2}, params={"precision": "fp16"}, commit="v1")
    frame = db.list().to_pandas()
    assert list(frame.columns[:6]) == ["benchmark", "backend", "batch_size", "params.runs", "precision", "hardware"]
    assert (list(frame["batch_size"]), list(frame["runs"])) == ([8, pandas.NA], [1, 1])
    assert frame["time"].dt.tz is not None


def test_the_sides_of_a_comparison_are_columns_of_numbers(db):
    db.add("net", "latency", [1, 1], commit="v1"), db.add("net", "latency", 2, commit="v2")
    db.add("new", "latency", 3, commit="v2")
    frame = db.compare("v1..v2").to_pandas().set_index("benchmark")
    assert list(frame.loc["net", ["base_value", "base_runs", "head_value", "head_runs"]]) == [1, 2, 2, 1]
    assert pandas.isna(frame.loc["new", "base_value"])
    assert db.list("nothing").to_pandas().empty


def test_without_pandas_it_says_how_to_install_it(db, monkeypatch):
    db.add("net", "latency", 1)
    monkeypatch.setitem(sys.modules, "pandas", None)
    monkeypatch.delitem(sys.modules, "perfdb.queries.frames", raising=False)
    with pytest.raises(perfdb.PerfdbError, match="the pandas extra"):
        db.list().to_pandas()


def test_every_kind_of_answer_has_a_layout():
    public = [getattr(perfdb, name) for name in perfdb.__all__]
    answers = {one.__name__ for one in public if isinstance(one, type) and issubclass(one, perfdb.Answer)}
    assert answers - notebook.LAYOUTS.keys() == {"Answer"}


def test_answers_are_frames_and_show_themselves_as_tables(samples, monkeypatch):
    monkeypatch.setattr(vega, "find_spec", lambda name: None)
    span = "4c09e7f..7a3f1d4"
    answers = [samples.list(), samples.changes(), samples.history("gpt2"), samples.show("gpt2"), samples.values()]
    answers += [samples.compare(span), samples.check(span), samples.why(span, measure=False), samples.sources()]
    answers += [samples.matrix(), samples.scaling("eval"), samples.frontier("eval"), samples.report("resnet")]
    for answer in answers:
        assert len(answer.to_pandas()) == len(answer.records()) > 0
        assert "<table>" in answer._repr_html_()
        assert "<script" not in answer._repr_html_()


def test_a_long_answer_is_cut_and_says_so(samples):
    listing, printed = samples.list(), io.StringIO()
    listing._repr_pretty_(SimpleNamespace(text=printed.write), False)
    assert listing._repr_html_().count("<tr") == 61
    assert all(f"60 of {len(listing.rows)} rows" in shown for shown in (listing._repr_html_(), printed.getvalue()))
    assert samples.history("eval")._repr_html_().count("<figure>") == 4


def test_text_from_a_log_stays_text(db, hostile):
    shown = db.history("")._repr_html_()
    assert not any(tag in shown for tag in ("<img", "<script", "<!--", "<i>", "<u>"))
    assert hostile["benchmark"] in html.unescape(shown)
