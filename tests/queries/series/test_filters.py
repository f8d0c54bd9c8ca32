import pytest
from logs import row

import perfdb
from perfdb.terms.filters import filter_for

ROWS = [
    row(0.004, benchmark="bert", hardware="A10", params={"batch_size": 1, "precision": "fp16"}, commit="v1"),
    row(0.020, benchmark="bert", hardware="A100", params={"batch_size": 16}, commit="v2", env={"driver": "550.54"}),
    row(
        900,
        benchmark="bert",
        hardware="A100",
        params={"batch_size": 16},
        metric="throughput",
        unit="ips",
        commit="v2",
        env={"driver": "550.54"},
    ),
    row(0.001, benchmark='odd "name", [x]', hardware=None, time="2020-05-01"),
]


@pytest.fixture
def stored(each_engine, db, write):
    write("rows.jsonl", ROWS)
    db.ingest("rows.jsonl")
    return db


@pytest.mark.parametrize(
    ("where", "values"),
    [
        ("BERT", [0.004, 0.020, 900]),
        ("bert -metric:through", [0.004, 0.020]),
        ("hw:a10", [0.004]),
        ("hw:a1*", [0.004, 0.020, 900]),
        ("hw=none", [0.001]),
        ("batch>=8 metric=latency", [0.020]),
        ("batch:1", [0.004]),
        ("precision:half,int8", [0.004]),
        ("commit=v1", [0.004]),
        ("driver:550 unit=s", [0.020]),
        ("latency<10ms", [0.004, 0.001]),
        ("latency>10ms metric=throughput", [900]),
        ("until:2020-05-01", [0.001]),
        ("since:7d", [0.004, 0.020, 900]),
        ("'odd \"name\"'", [0.001]),
    ],
)
def test_a_filter_keeps_what_it_says(stored, where, values):
    assert [found["value"] for found in stored.export(where)] == values
    assert sorted(found["value"] for found in stored.list(where).records()) == sorted(values)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("hardwre:a100", "Did you mean hardware"),
        ("batch>big", "needs a number"),
        ("hw:", "needs a value"),
        ('"a', "quote"),
    ],
)
def test_a_bad_filter_says_what_is_wrong(stored, where, message):
    with pytest.raises(perfdb.UsageError, match=message):
        stored.list(where)


def test_an_empty_answer_names_the_term_that_emptied_it(stored):
    assert "hw:h100" in stored.list("bert hw:h100").notes[0]


def test_every_series_has_a_filter_that_picks_it_alone(stored):
    every = [listed.series for listed in stored.list().rows]
    for series in every:
        assert [listed.series for listed in stored.list(filter_for(series, every)).rows] == [series]
