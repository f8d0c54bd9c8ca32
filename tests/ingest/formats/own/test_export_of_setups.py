"""Params that perfdb worked out from other runs travel with an export."""

import json

import pytest
from logs import steps

import perfdb


def rows(database):
    return sorted(
        (row["run"], row["params"], row["origins"], row["benchmark"], row["value"]) for row in database.export()
    )


@pytest.fixture
def told_apart(db, write):
    write("logs/v1/rocm6/net.log", steps(10)), write("logs/v1/rocm7/net.log", steps(20))
    db.ingest("logs")
    assert len({json.dumps(params) for _, params, *_ in rows(db)}) == 2
    return rows(db)


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_export_comes_back_as_it_was_and_adds_nothing(db, cli, write, told_apart, format):
    write(f"export.{format}", cli("export", "--format", format).out)
    assert (db.ingest(f"export.{format}").added, rows(db)) == (0, told_apart)
    with perfdb.open("other.db") as other:
        other.ingest(f"export.{format}")
        assert rows(other) == told_apart


def test_an_export_that_arrives_in_parts_gives_the_same_setups(db, write, told_apart):
    with perfdb.open("other.db") as other:
        for number, row in enumerate(db.export()):
            other.ingest(write(f"part{number}.jsonl", [row]))
        assert rows(other) == told_apart
