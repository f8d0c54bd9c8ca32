"""Browse: one row a series, with its latest value."""

import time
from functools import cache

from perfdb.git import short_name
from perfdb.queries.list import Listing, ListRow
from perfdb.records import Series
from perfdb.report.layouts.list import listing_sheet
from perfdb.report.sheet import Column, Sheet
from perfdb.report.words import device_word, show_spread
from perfdb.safety.text import count
from perfdb.terms.times import show_age, show_time
from perfdb.terms.units import scale_for, show_value
from perfdb.tui.names import caption, row_names
from perfdb.tui.scope import Scope
from perfdb.tui.views.listed import SeriesView
from perfdb.tui.widgets.rows import Cell, Row, Rows, Trend

_COLUMNS = (
    Column("benchmark", shrinks=True),
    Column("hardware", shrinks=True),
    Column("metric", shrinks=True),
    Column("latest", numeric=True),
    Column("unit", shrinks=True),
    Column("spread", numeric=True, drop=3),
    Column("trend", drop=2),
    Column("age", numeric=True, drop=4),
    Column("commit", shrinks=True, drop=5),
)
_DEVICE, _METRIC, _LATEST, _SPREAD, _AGE = 1, 2, 3, 5, 7

Answer = tuple[Listing, Rows[ListRow]]


class BrowseView(SeriesView[Answer, ListRow]):
    label = "Browse"
    purpose = "Every series, with its latest value. A device or a metric that all rows share moves into the headline."

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.table.is_marked = lambda row: row.series in scope.marks

    def fetch(self) -> Answer:
        listing, now = self.scope.database.list(self.scope.where, ref=self.scope.ref), time.time()
        age = cache(lambda when: show_age(when, now).removesuffix(" ago") if when and when < now + 60 else "")
        named = zip(listing.rows, row_names([row.series for row in listing.rows]), strict=True)
        rows = (_row(row, name, age(row.latest.time)) for row, name in named)
        return listing, Rows(_COLUMNS, rows, hoisted=(_DEVICE, _METRIC))

    def present(self, answer: Answer) -> None:
        listing, rows = answer
        total = count(listing.total, "series", "series")
        shown = total if len(listing.rows) == listing.total else f"{len(listing.rows):,} of {total}"
        failed = sum(not row.latest.values for row in listing.rows)
        self.headline(shown, *rows.shared, (f"{failed:,} failed" if failed else "", "bad"))
        self.show_rows(rows)
        if not listing.rows:
            self.say_empty(*listing.notes)

    def preview_row(self, item: ListRow) -> None:
        latest, value, series = item.latest, item.latest.value, item.series
        facts = [
            (
                "" if value is None else f"{show_value(value, series.unit)} {show_spread(latest.spread)}".strip(),
                "strong",
            ),
            ("" if latest.failure is None else f"! failed: {latest.failure}", "bad"),
            (item.aside, "doubt"),
            (f"{short_name(latest.commit)} {latest.commit.subject}".strip() if latest.commit else "no commit", ""),
            (count(len(latest.run_ids), "run"), "dim"),
            (show_time(latest.time), "dim"),
        ]
        self.preview.describe(caption(series), facts)
        self.preview.load(series, lambda: [self.history_figure(series, "")])

    def words(self) -> list[str]:
        return ["list", *self.scope_words()]

    def laid_out(self, answer: Answer) -> tuple[Listing, Sheet]:
        return answer[0], listing_sheet(answer[0])

    def subject(self) -> Series | None:
        return self.item.series if self.item else None

    def lone_run(self) -> str | None:
        row = self.item
        return row.latest.run_ids[0] if row and (row.aside or not row.series.metric) else None


def _row(row: ListRow, name: str, age: str) -> Row[ListRow]:
    latest, value, spread = row.latest, row.latest.value, row.latest.spread
    scale = scale_for(row.series.unit, value or 0)
    cells: tuple[Cell, ...] = (
        f"{name} ({row.aside})" if row.aside else name,
        device_word(row.series),
        row.series.metric,
        ("! failed", "bad") if value is None else (scale.number(value), "strong"),
        ("" if value is None else scale.label, "dim"),
        (show_spread(spread), "dim"),
        Trend(row.trend, "accent"),
        (age, "dim"),
        (short_name(latest.commit), "dim"),
    )
    return Row(row.series, row, cells, {_LATEST: value, _SPREAD: spread, _AGE: latest.time and -latest.time})
