"""pytest-benchmark's console tables."""

import pytest
from parsing import SAMPLES, by_metric, parse_text, values

SESSION = (SAMPLES / "pytest-benchmark-console/session.log").read_text()


def table(*rows):
    return "Name (time in ms)   Mean   Rounds\n------\n" + "".join(f"{row}\n" for row in rows) + "------\n"


def test_each_table_has_its_own_unit_and_group():
    _, encode, load = parse_text(SESSION).runs
    assert values(encode) == {"latency": 0.00168875, "latency_mean": 0.0017025, "latency_min": 0.00162}
    assert (encode.benchmark, encode.params) == ("test_encode[a 64]", {"python": "3.12", "group": "codec"})
    assert (load.params, values(load)["latency"], by_metric(load)["latency"].resolution) == (
        {"python": "3.12"},
        1.141,
        1e-4,
    )


def test_a_mean_does_not_pass_for_the_median():
    assert values(parse_text(table("test_a   2.5000   9")).run) == {"latency_mean": 0.0025}


def test_a_row_that_lacks_a_cell_is_left_out():
    assert parse_text(table("case 12   2.5000")).runs == []


@pytest.mark.parametrize(
    "line",
    [
        "FAILED t/test_io.py::TestIO::test_load - assert 0",
        "t/test_io.py::test_load FAILED [ 50%]",
        "___ TestIO.test_load ___",
    ],
)
def test_a_test_that_fails_after_it_was_timed_is_failed(line):
    runs = parse_text(SESSION.replace("Legend:", f"{line}\nLegend:") + SESSION).runs
    assert [run.benchmark for run in runs if run.failure] == ["test_load"]


def test_a_comparison_stores_only_the_sessions_own_rows():
    run = parse_text(table("test_a (0007_main)   2.0000 (1.0)   9", "test_a (NOW)   3.0000 (1.50)   9")).run
    assert (run.benchmark, run.params, values(run)) == ("test_a", {}, {"latency_mean": 0.003})


def test_saved_runs_and_tests_of_one_name_are_no_repeats():
    saved = parse_text(table("test_a (0007_main)   2.0000   9", "test_a (0008_next)   3.0000   9")).runs
    assert [run.params for run in saved] == [{"saved": "0007_main"}, {"saved": "0008_next"}]
    assert parse_text(table("test_a   2.0000   9", "test_a   3.0000   9")).runs[1].params == {"occurrence": 2}


def test_a_table_that_was_turned_into_markdown_is_read():
    text = "| Name (time in s) | Mean | Rounds |\n| --- | ---: | ---: |\n| **test_a** | 2.5000 | 9 |\n"
    run = parse_text(f"{text}\n| Size | Rate | Count |\n| --- | --- | --- |\n| big | 4.0 | 7 |\n").run
    assert (run.benchmark, values(run)) == ("test_a", {"latency_mean": 2.5})


def test_a_stray_line_does_not_end_a_table():
    assert len(parse_text(table("test_a   2.0000   9", "a warning", "test_b   3.0000   9")).runs) == 2
