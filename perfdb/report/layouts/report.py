"""Lays out `report`: the sheets that the commands print, gathered into the sections of one page."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from perfdb.git import short_name
from perfdb.queries.browse.history import History
from perfdb.queries.changes.answer import Change
from perfdb.queries.report.answer import Report
from perfdb.queries.report.outlines import Outlines
from perfdb.queries.series.points import Point
from perfdb.records import Series
from perfdb.report.charts import Chart, Trace
from perfdb.report.layouts.browse.history import chart_over, history_chart, history_sheet
from perfdb.report.layouts.browse.list import listing_headline, listing_table
from perfdb.report.layouts.choose.frontier import frontier_sheet, frontier_title
from perfdb.report.layouts.choose.matrix import matrix_sheet
from perfdb.report.layouts.judge.changes import changes_headline, changes_sheet
from perfdb.report.layouts.judge.compare import comparison_sheet, span, verdict_counts
from perfdb.report.layouts.judge.nodes import nodes_headline, nodes_sheet
from perfdb.report.layouts.judge.why import quoted_causes
from perfdb.report.sheet import Block, Sheet, Table, Toned, one_line
from perfdb.report.words import series_title
from perfdb.safety.text import count
from perfdb.terms.times import show_time

_MOST_CHARTED = 12
_MOST_POINTS_IN_TABLES = 5000


class SectionTab(NamedTuple):
    """One of the sheets between which a section can switch."""

    key: str
    name: str
    sheet: Sheet


class PageSection(NamedTuple):
    """One command's answer on the page."""

    key: str
    name: str
    """In the bar that leads to the sections."""
    title: str
    tallies: Sequence[Toned]
    views: Sequence[SectionTab]


class Page(NamedTuple):
    """A whole report."""

    title: str
    subtitle: str
    sections: Sequence[PageSection]
    histories: Mapping[Series, Sheet]
    """What a click on a series' row opens."""


def report_page(report: Report, title: str = "") -> Page:
    """The sections that have something to show, with what changed first if anything could be judged."""
    history_comes_first = bool(report.changes.findings or report.changes.steady)
    setups = [*_frontier(report), *_pivots(report)]
    changes = [_changes(report)]
    middle = [*changes, *reversed(setups)] if history_comes_first else [*setups, *changes]
    sections = [*_comparison(report), *middle, *_machines(report), _series(report)]
    return Page(title or "Performance report", _subtitle(report), sections, _histories(report))


def report_sheet(report: Report) -> Sheet:
    """What a report begins with, for a notebook."""
    opening = comparison_sheet(report.comparison) if report.comparison else changes_sheet(report.changes)
    return [*opening, Toned(f'{_subtitle(report)}. save("report.html") writes the page.', "dim")]


def full_chart(report: Report, series: Series) -> Chart | None:
    """The chart of a history that the report holds in full; None if it has no two points."""
    found = report.histories.get(series)
    return history_chart(found) if found and len(found.points) > 1 else None


def outline_charts(outlines: Outlines) -> Iterator[tuple[Series, Chart]]:
    """The chart of each outline. Most have the same commits, whose names are worked out once."""
    whole = chart_over([Point(commit, None, (), (), None) for commit in outlines.commits], (), "", ())
    for series, (places, values) in outlines.by_series.items():
        axis = whole
        if len(places) < len(outlines.commits):
            labels, dates, subjects = (
                tuple(words[at] for at in places) for words in (whole.labels, whole.dates, whole.subjects)
            )
            axis = replace(whole, labels=labels, dates=dates, subjects=subjects)
        yield series, replace(axis, traces=(Trace(tuple(values)),), unit=series.unit)


def _subtitle(report: Report) -> str:
    """`135 series on 6 devices · 20 commits on main, up to 9d64e2b of 2026-03-20 · filter: bert`."""
    rows, changes = report.listing.rows, report.changes
    devices = {row.series.hardware for row in rows if row.series.hardware}
    series = count(len(rows), "series", "series")
    if devices:
        series += f" on {min(devices) if len(devices) == 1 else count(len(devices), 'device')}"
    commits = ""
    if changes.newest and any(row.latest.commit for row in rows):
        commits = count(changes.commits, "commit") + (f" on {changes.ref}" if changes.ref else "")
        if not changes.unordered:
            day = show_time(changes.newest_time)[:10]
            commits += f", up to {short_name(changes.newest)}" + (f" of {day}" if day else "")
    return one_line([series, commits, report.where.strip() and f"filter: {report.where.strip()}"])


def _summary_and_all(lay_out: Callable[..., Sheet], summary: Sheet | None = None) -> list[SectionTab]:
    """A sheet as its command prints it and, if that leaves rows out, as with --all. The section has its headline."""
    usual, whole = lay_out(), lay_out(everything=True)
    views = [SectionTab("summary", "Summary", (summary or usual)[1:]), SectionTab("all", "All rows", whole[1:])]
    return views if _row_count(whole) > _row_count(usual) else views[:1]


def _row_count(sheet: Sheet) -> int:
    return sum(len(block.rows) for block in sheet if isinstance(block, Table))


def _comparison(report: Report) -> list[PageSection]:
    if not (comparison := report.comparison):
        return []
    views = _summary_and_all(partial(comparison_sheet, comparison))
    tallies = verdict_counts(comparison.rows) or [Toned("nothing to compare")]
    return [PageSection("comparison", "Comparison", span(comparison), tallies, views)]


def _changes(report: Report) -> PageSection:
    """Under each finding, the history of its first series, and what profiles say of its cause."""
    sheet: list[Block] = []
    evidence: list[Block] = []
    charted: set[Series] = set()
    for block in [*changes_sheet(report.changes), ""]:
        if block == "":
            sheet, evidence = [*sheet, *evidence], []
        sheet.append(block)
        if isinstance(block, Table) and isinstance(lead := block.rows[0].item, Change):
            if lead.series not in charted and len(charted) < _MOST_CHARTED:
                charted.add(lead.series)
                evidence += _chart_of(report, lead)
            for explanation in report.causes.get(lead.finding_key, ()):
                evidence += filter(None, quoted_causes(explanation))
    views = _summary_and_all(partial(changes_sheet, report.changes), sheet)
    return PageSection("changes", "Changes", "What changed", changes_headline(report.changes), views)


def _chart_of(report: Report, change: Change) -> Sheet:
    """The history of a change's series, with that change's mark last, where a caption rests."""
    if not (chart := full_chart(report, change.series)):
        return []
    points = report.histories[change.series].points
    marks = sorted(chart.marks, key=lambda mark: points[mark.index].key == change.place)
    return [series_title(change.series), replace(chart, marks=tuple(marks))]


def _pivots(report: Report) -> list[PageSection]:
    views = [
        SectionTab(one.metric, one.metric, matrix_sheet(replace(one, metrics=()), everything=True))
        for one in report.matrices
    ]
    return [PageSection("pivot", "Side by side", "Side by side", [], views)] if views else []


def _frontier(report: Report) -> list[PageSection]:
    if not report.frontier.tradeoffs:
        return []
    views = _summary_and_all(partial(frontier_sheet, report.frontier))
    return [PageSection("frontiers", "Frontiers", "Frontiers", [Toned(frontier_title(report.frontier))], views)]


def _machines(report: Report) -> list[PageSection]:
    if not report.nodes.rows:
        return []
    views = _summary_and_all(partial(nodes_sheet, report.nodes))
    return [PageSection("machines", "Machines", "Machines", nodes_headline(report.nodes), views)]


def _series(report: Report) -> PageSection:
    sheet: Sheet = ["Choose a row for its history.", "", listing_table(report.listing), *report.listing.notes]
    return PageSection(
        "histories", "Histories", "Histories", listing_headline(report.listing), [SectionTab("", "", sheet)]
    )


def _histories(report: Report) -> dict[Series, Sheet]:
    """What `history` prints of each series. A large report has no room for the tables of points."""
    points = sum(len(one.points) for one in report.histories.values())
    has_tables = points <= _MOST_POINTS_IN_TABLES and not report.outlines.by_series
    sheets: dict[Series, Sheet] = {}
    for series, one in report.histories.items():
        sheet = history_sheet(History([one], []), tables=has_tables or len(one.points) == 1)
        sheets[series] = sorted(sheet, key=lambda block: isinstance(block, Table))  # A long table would hide the rest.
    for series, chart in outline_charts(report.outlines):
        sheets[series] = [Toned(series_title(series), "strong"), chart]
    return sheets
