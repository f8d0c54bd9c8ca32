"""Dates in their usual spellings and zones."""

import time
from datetime import UTC, datetime

import pytest
from logs import row

from perfdb.terms.times import iso_time, parse_time, show_time, time_or_none


@pytest.fixture(autouse=True)
def in_chicago():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CST6CDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    "written",
    [
        *("2026-01-31T14:05:00Z", "2026/01/31 15:05 +01:00", "Sat Jan 31 06:05:00 PST 2026", 1769868300000),
        *("2026-01-31 08:05", "31.01.2026 08:05", "1/31/2026 8:05 AM", "Sat Jan 31 08:05:00 2026", "20260131080500"),
        *("Sat Jan 31 08:05:00 CST 2026", datetime(2026, 1, 31, 8, 5)),
    ],
)
def test_a_date_is_read_in_its_own_zone_or_else_the_local_one(written):
    assert iso_time(parse_time(written)) == "2026-01-31T14:05:00Z"


def test_local_time_follows_a_change_of_the_clocks_on_that_day():
    assert iso_time(parse_time("8 March 2026 12:00")) == "2026-03-08T17:00:00Z"


def test_a_tool_may_be_known_to_write_utc_and_people_see_local_time():
    assert show_time(parse_time("2026-01-31 14:05", zone=UTC)) == "2026-01-31 08:05"


def test_an_ambiguous_date_is_refused_with_the_reason():
    with pytest.raises(ValueError, match="day first or month first"):
        parse_time("01/02/2026")


@pytest.mark.parametrize("written", ["0001-01-01", "9999-12-31 24:00", "31.01.2026 10:00 +99", "soon", None])
def test_an_impossible_date_is_no_time(written):
    assert time_or_none(written) is None


def test_a_day_in_a_filter_is_the_local_day(db, write):
    db.ingest(write("rows.jsonl", [row(1, time="2026-01-31 23:30"), row(2, time="2026-02-01T07:00:00Z")]))
    assert [found["time"] for found in db.export("date:2026-01-31")] == ["2026-02-01T05:30:00Z"]
