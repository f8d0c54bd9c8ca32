"""Fitting a sheet to a terminal."""

import random

import pytest

from perfdb.report.charts import Chart, Trace
from perfdb.report.renderers.cells import text_width
from perfdb.report.renderers.markdown import render_markdown
from perfdb.report.renderers.text import render_text
from perfdb.report.sheet import GAP, Column, Table, Trend, Value, Verbatim

NAME = Column("name", shrinks=True, cut="wrap")


def lines(*sheet, width=None):
    return render_text(sheet, width=width).splitlines()


def test_details_go_before_a_name_is_cut_and_a_pipe_loses_nothing():
    columns = [Column("name", shrinks=True), Column("value", numeric=True), Column("trend", drop=3)]
    table = Table(columns, [["a" * 15 + "z" * 15, Value(2, "2.0"), Trend([1, 2, None])]])
    assert lines(table)[1].split() == ["a" * 15 + "z" * 15, "2.0", "▁█!"]
    assert lines(table, width=40)[1].split() == ["a" * 15 + "z" * 15, "2.0"]
    assert lines(table, width=18)[1].split() == ["aaaaa…zzzzz", "2.0"]


def test_the_parts_of_a_value_line_up_down_the_column():
    cells = [Value(5, "5", before="b1", after=("1.00×", "n=12")), Value(900, "900", before="b16", after=("", "n=3"))]
    assert lines(Table([Column("", numeric=True)], [[cell] for cell in cells]))[1:] == [
        " b1   5 1.00× n=12",
        "b16 900       n=3",
    ]


def test_long_names_move_whole_into_headings():
    columns = [Column("name", shrinks=True, heading="{}"), Column("run", heading="run {}"), Column("metric")]
    table = Table(columns, [["n" * 26, "7f3a", "loss"], ["other", "91c0", "loss"], ["n" * 26, "7f3a", "latency"]])
    expected = ["  metric", "n" * 26 + " · run 7f3a", "  loss", "  latency", "other · run 91c0", "  loss"]
    assert lines(table, width=38) == expected


def test_a_wide_grid_is_turned_if_it_then_fits():
    table = Table([NAME, *(Column(f"device{n}") for n in range(6))], [["net", *"abcdef"]], across="hardware")
    assert [line.split() for line in lines(table, width=30)][:2] == [["hardware", "net"], ["device0", "a"]]


def test_a_grid_is_split_without_its_empty_rows_and_names_a_group_on_every_page():
    columns = [NAME, *(Column(f"H100 b{n}", group="H100") for n in range(10, 20))]
    rows = [["a_long_name_of_a_net", *"abcdefghij"], ["an_even_longer_name", "x", *[GAP] * 9]]
    text = "\n".join(lines(Table(columns, rows, across="plan"), width=50))
    assert (text.count("a_long_name_of_a_net"), text.count("H100"), text.count("an_even")) == (2, 2, 1)


def test_a_name_in_a_grid_wraps_and_keeps_its_letters():
    name = "translator_large_served_over_the_network_infer_real_pod4 request_kind=streaming"
    table = Table([NAME, Column("run")], [[name, "·"], [name + "2", "·"]], across="plan")
    assert [line.split()[0] for line in lines(table, width=70)[1:3]] == name.split()


def test_prose_wraps_but_a_command_to_paste_does_not():
    command = "perfdb edit --where hw=none --set hardware=MODEL"
    found = lines(f"Some of these runs name no device. To set it: {command}", Verbatim([command]), width=30)
    assert found == ["Some of these runs name no", "  device. To set it:", f"  {command}", command]


def test_a_terminal_draws_a_few_charts_and_markdown_none():
    charts = [Chart(("v1", "v2"), (Trace((1, 2), joined=False, name="net"),))] * 5
    assert sum(line == "• net" for line in lines(*charts)) == 4
    assert "Only the first 4 charts" in lines(*charts)[-1]
    assert render_markdown(["Title", *charts]) == "Title\n"


@pytest.mark.parametrize("across", ["", "hardware"])
def test_a_table_of_names_that_shrink_never_overflows(across):
    chance = random.Random(1)
    for _ in range(100):
        cuts = chance.choices(["middle", "start", "end", "wrap"], k=chance.randint(2, 5))
        rows = [[chance.choice(["a ", "b", "模"]) * chance.randint(1, 40) for _ in cuts] for _ in range(3)]
        table = Table([Column("t", shrinks=True, cut=cut) for cut in cuts], rows, across=across)
        width = chance.randint(40, 120)
        assert max(map(text_width, lines(table, width=width))) <= width
