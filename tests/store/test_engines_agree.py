"""SQLite and PostgreSQL give the same answers."""

from logs import row


def test_among_runs_of_one_time_the_order_stored_breaks_the_tie(each_engine, db, cli, write):
    ids = [f"{number:016x}" for number in (5, 9, 1)]
    rows = [row(number, run=id, time="2026-03-01") for number, id in enumerate(ids)]
    db.ingest(write("rows.jsonl", [*rows, *(one | {"metric": "wall_time"} for one in rows)]))
    assert [(one["run"], one["value"]) for one in cli("list", "--format", "json").rows] == [(ids[-1], 1)] * 2


def test_a_negative_zero_is_stored_as_zero(each_engine, db, write):
    db.ingest(write("rows.jsonl", [row(-0.0)]))
    assert [repr(found["value"]) for found in db.export()] == ["0.0"]
