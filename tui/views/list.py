"""Browse: the table of `perfdb list`, with a row for each series and its latest value."""

import time
from collections.abc import Sequence
from functools import cache

from perfdb.git import short_name
from perfdb.queries.browse.list import Listing, ListRow
from perfdb.report.layouts.browse.list import listing_headline, listing_sheet, listing_table
from perfdb.report.sheet import Column, Table, Value
from perfdb.report.words import show_spread
from perfdb.safety.text import count
from perfdb.terms.times import show_age, show_time
from perfdb.terms.units import show_value
from perfdb.tui.palette import Part
from perfdb.tui.views.base.listed import SeriesView
from perfdb.tui.views.base.view import Target


class BrowseView(SeriesView[Listing, ListRow]):
    """Every series, with its latest value. A device or a metric that all rows share moves into the headline."""

    label = "Browse"
    lay_out = listing_sheet
    said_once = ("hardware", "metric")

    def fetch(self) -> Listing:
        return self.scope.database.list(self.scope.where, ref=self.scope.ref)

    def tabulate(self, answer: Listing) -> Table[ListRow]:
        now = time.time()

        @cache
        def age(when: float | None) -> Value | str:
            if not when or when > now + 60:
                return ""
            return Value(now - when, show_age(when, now).removesuffix(" ago"), "dim")

        table = listing_table(answer, brief=True)
        rows = (row._replace(cells=[*row.cells, age(row.item.latest.time)]) for row in table.rows)
        return Table([*table.columns, Column("age", numeric=True, drop=5)], rows)

    def summary(self, answer: Listing) -> Sequence[Part]:
        return listing_headline(answer)

    def preview_row(self, item: ListRow) -> None:
        latest, value, series = item.latest, item.latest.value, item.series
        reading = "" if value is None else f"{show_value(value, series.unit)} {show_spread(latest.spread)}"
        facts: list[Part] = [
            (reading.strip(), "strong"),
            ("" if latest.failure is None else f"! failed: {latest.failure}", "bad"),
            (item.aside, "doubt"),
            f"{short_name(latest.commit)} {latest.commit.subject}".strip() if latest.commit else "no commit",
            (count(len(latest.run_ids), "run"), "dim"),
            (show_time(latest.time), "dim"),
        ]
        self.preview_series(item, facts)

    def words(self) -> list[str]:
        return ["list", *self.scope_words()]

    def target(self, item: ListRow) -> Target:
        return Target(item.series, run=item.latest.run_ids[0] if item.aside or not item.series.metric else None)
