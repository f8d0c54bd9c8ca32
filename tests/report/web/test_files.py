"""`perfdb report`: which file is written, and which chart a picture shows."""

import struct
from pathlib import Path
from xml.etree import ElementTree

import pytest

import perfdb
from perfdb.report.web import vega


def texts(path):
    return ["".join(one.itertext()) for one in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


def test_the_command_writes_a_page_and_says_what_is_in_it(cli, db):
    db.add("net", "latency", [4, 5], unit="ms", hardware="L4", commit="v1")
    outcome = cli("report", "net", "-o", "out/Report.HTML")
    assert outcome.out.startswith("Wrote out/Report.HTML: 1 series on L4 · 1 commit, up to v1")
    assert "4.472" in Path("out/Report.HTML").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "report.pdf"], "print the page"),
        (["-o", "notes.txt/report.html"], "cannot be written"),
        (["--chart", "frontier"], ".svg or .png"),
        (["nett"], "Did you mean net?"),
        (["is:worse"], "No series has a change"),
        (["--commit", "v1..v9"], "v9"),
        (["-o", "chart.svg", "--chart", "history"], "two points or more"),
        (["-o", "chart.svg", "--chart", "frontier"], "both a latency and a throughput"),
    ],
)
def test_a_call_that_cannot_be_met_writes_nothing(cli, db, write, folder, words, message):
    db.add("net", "latency", 4, commit="v1"), write("notes.txt", "")
    outcome = cli("report", *words)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err
    assert sorted(path.name for path in folder.iterdir()) == [".perfdb", "notes.txt"]


def test_without_the_extra_it_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setattr(vega, "find_spec", lambda name: None)
    assert cli("report").err == f"{perfdb.errors.MissingExtraError('A report', 'report')}\n"


@pytest.mark.parametrize(
    ("where", "commit", "chart", "expected"),
    [
        ("", "", "", {"transformer_xl · A100 SXM4 80GB · throughput, higher is better", "-13.9% at 7a3f1d4"}),
        (
            "resnet50 metric=latency",
            "",
            "",
            {"resnet50 · BM1684X · latency, lower is better", "resnet50 int8 b1", "ms"},
        ),
        ("eval", "", "frontier", {"latency in ms, lower is better", "V100 SXM2 16GB", "b64"}),
        ("eval batch=64", "", "bars", {"139,073 tokens/s", "failed", "At 9d64e2b"}),
        ("", "4c09e7f..9d64e2b", "", {"Changes in 4c09e7f..9d64e2b", "-13.6% worse", "+19.4% better"}),
    ],
)
def test_a_picture_shows_the_chart_that_the_filter_asks_for(samples, folder, where, commit, chart, expected):
    samples.report(where, commit=commit).save(folder / "chart.svg", chart=chart)
    assert expected <= set(texts("chart.svg"))


def test_overlaid_lines_keep_their_own_names(samples):
    from perfdb.report.layouts.slide import report_slide

    chart = report_slide(samples.report("resnet50 metric=latency")).chart
    latest = {row["params"]["precision"]: row["value"] for row in samples.list("resnet50 metric=latency").records()}
    assert {trace.name.split()[1]: trace.values[-1] for trace in chart.traces} == pytest.approx(latest)


def test_a_png_fills_a_slide_and_names_stay_text(db, hostile):
    db.report().save("chart.png"), db.report().save("chart.svg")
    assert struct.unpack(">II", Path("chart.png").read_bytes()[16:24]) == (1920, 1080)
    assert hostile["unit"] in texts("chart.svg")
    assert any(hostile["benchmark"] in text for text in texts("chart.svg"))


@pytest.mark.parametrize("values", [[0, 0], ["nan", "inf"], [-3, 1e308], [5e-324, 1e-310], [-1e308, 1e308]])
def test_odd_values_are_drawn(db, values):
    for at, value in enumerate(values):
        db.add("net", "latency", float(value), unit="s", commit=f"v1.{at}")
    for chart in ("history", "bars"):
        db.report().save("chart.svg", chart=chart)
        assert "net · latency, lower is better" in texts("chart.svg")
        assert "NaN," not in Path("chart.svg").read_text()


def test_a_drift_is_not_laid_at_one_commit(db):
    for at in range(30):
        db.add("net", "latency", 100 + at + at % 2 / 10, unit="ms", commit=f"v1.{at}")
    db.report().save("chart.svg")
    assert any(text.endswith("% drift up to v1.29") for text in texts("chart.svg"))
