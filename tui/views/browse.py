"""Browse: one row a series, with its latest value."""

import time
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from perfdb.git import short_name
from perfdb.queries.listing import Listing, ListRow
from perfdb.report.sheet import Column, Toned
from perfdb.report.words import device_word, show_spread, sparkline
from perfdb.text import count
from perfdb.times import show_time
from perfdb.tui.names import row_names, series_key
from perfdb.tui.scope import Scope
from perfdb.tui.views.base import Open, View
from perfdb.tui.views.history import HistoryView
from perfdb.tui.widgets.line import dotted
from perfdb.tui.widgets.preview import Preview
from perfdb.tui.widgets.rows import Row, Rows
from perfdb.tui.widgets.table import Table
from perfdb.units import scale_for, show_value

_COLUMNS = (
    Column("benchmark", shrinks=True),
    Column("device", shrinks=True),
    Column("metric", shrinks=True),
    Column("latest", numeric=True),
    Column("unit", shrinks=True),
    Column("spread", numeric=True, drop=2),
    Column("trend", drop=1),
    Column("age", numeric=True, drop=3),
    Column("commit", drop=4),
)
_DEVICE, _METRIC, _LATEST, _SPREAD, _AGE = 1, 2, 3, 5, 7
_AGES = (("y", 365 * 86400), ("mo", 30 * 86400), ("d", 86400), ("h", 3600), ("min", 60))

Answer = tuple[Listing, Rows[ListRow], list[str]]
"""Last come the values that every row has, which move up into the headline."""


class BrowseView(View[Answer]):
    label = "Browse"
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "history", "History", key_display="enter")]

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        self.table: Table[ListRow] = Table()
        self._preview = Preview(scope)

    def body(self) -> ComposeResult:
        yield from (self.table, self._preview)

    def fetch(self) -> Answer:
        listing = self.scope.database.list(self.scope.where, ref=self.scope.ref)
        series = [row.series for row in listing.rows]
        facts = {_DEVICE: set(map(device_word, series)), _METRIC: {one.metric for one in series}}
        shared = {column: min(values) for column, values in facts.items() if len(values) == 1 < len(series)}
        now = time.time()
        rows = [_row(row, name, now) for row, name in zip(listing.rows, row_names(series), strict=True)]
        for row in rows:
            row.cells = ["" if i in shared else cell for i, cell in enumerate(row.cells)]
        return listing, Rows(_COLUMNS, rows), list(shared.values())

    def present(self, answer: Answer) -> None:
        listing, rows, shared = answer
        total = count(listing.total, "series", "series")
        shown = total if len(listing.rows) == listing.total else f"{len(listing.rows):,} of {total}"
        failed = sum(row.latest.value is None for row in listing.rows)
        self.headline(*dotted([shown, *shared, Toned(f"{failed:,} failed" if failed else "", "bad")]))
        self.table.show(rows)
        if not listing.rows:
            self.say(" ".join(listing.notes) + " Press / to change the filter." * bool(self.scope.where))
        self.on_moved()

    def on_moved(self) -> None:
        if row := self.table.current:
            latest, value = row.latest, row.latest.value
            self._preview.show(
                row.series,
                "" if value is None else f"{show_value(value, row.series.unit)} {show_spread(latest.spread)}".strip(),
                Toned("" if latest.failure is None else f"! failed: {latest.failure}", "bad"),
                Toned(row.aside, "doubt"),
                f"{short_name(latest.commit)} {latest.commit.subject}".strip() if latest.commit else "no commit",
                Toned(show_time(latest.time), "dim"),
            )

    def on_chosen(self) -> None:
        self.action_history()

    def action_history(self) -> None:
        if row := self.table.current:
            self.table.place_cursor(self.table.cursor)
            self.post_message(Open(HistoryView(self.scope, row.series)))


def _row(row: ListRow, name: str, now: float) -> Row[ListRow]:
    latest, value = row.latest, row.latest.value
    scale = scale_for(row.series.unit, value or 0)
    age = None if latest.time is None else now - latest.time
    cells: list[str | Toned] = [
        name + f" ({row.aside})" * bool(row.aside),
        device_word(row.series),
        row.series.metric,
        Toned("! failed", "bad") if value is None else Toned(scale.number(value), "strong"),
        Toned("" if value is None else scale.label, "dim"),
        Toned(show_spread(latest.spread), "dim"),
        Toned(sparkline(row.trend) if len(row.trend) > 1 else "", "dim"),
        Toned(_show_age(age), "dim"),
        Toned(short_name(latest.commit), "dim"),
    ]
    return Row(series_key(row.series), row, cells, {_LATEST: value, _SPREAD: latest.spread, _AGE: age})


def _show_age(seconds: float | None) -> str:
    if seconds is None or seconds < -86400:  # A clock in another time zone can be up to a day ahead.
        return ""
    return next((f"{int(seconds // length)} {word}" for word, length in _AGES if seconds >= length), "now")
