"""What a report gathers."""

import random

import pytest

from perfdb.queries.report import outlines
from perfdb.report.layouts.report import report_page


@pytest.fixture
def mixed(db, write):
    """Twelve commits of a series of each kind."""
    noise, rows = random.Random(1), []
    for at in range(12):
        for name in ("quiet", "quiet", "stepped", "replicated", "crashed", *["gappy"] * (at % 3 > 0)):
            level = 13 if name == "stepped" and at > 5 else 10
            row = {"benchmark": name, "metric": "latency", "unit": "ms", "commit": f"v1.{at}", "hardware": "L4"}
            row |= {"samples": [noise.gauss(level, 0.05) for _ in range(4)], "independent": name == "replicated"}
            rows.append(row | ({"status": "failed", "failure": "oom"} if (name, at) == ("crashed", 4) else {}))
    db.ingest(write("rows.jsonl", rows))
    return db


def test_a_large_report_outlines_only_quiet_histories_and_charts_them_as_history_does(each_engine, mixed, monkeypatch):
    in_full = report_page(mixed.report()).histories
    monkeypatch.setattr(outlines, "_MOST_IN_FULL", 1)
    report = mixed.report()
    assert {series.benchmark for series in report.outlines.by_series} == {"quiet", "gappy"}
    assert {series.benchmark for series in report.histories} == {"stepped", "replicated", "crashed"}
    for series, (title, chart, *_) in report_page(report).histories.items():
        expected = in_full[series][1]
        assert (title, chart.labels, chart.marks) == (in_full[series][0], expected.labels, expected.marks)
        assert chart.traces[0].values == pytest.approx(expected.traces[0].values)


def test_a_verdict_picks_the_series_that_have_it(mixed):
    report = mixed.report("is:worse")
    assert ([row["benchmark"] for row in report.records()], report.matrices) == (["stepped"], [])


def test_a_limit_rules_cells_out_and_cuts_no_history(mixed):
    report = mixed.report("stepped latency<11ms")
    assert [len(one.points) for one in report.histories.values()] == [12]
    assert [row["state"] for row in report.matrices[0].records()] == ["ruled out"]
