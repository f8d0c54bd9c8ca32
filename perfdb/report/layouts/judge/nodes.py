"""Lays out `nodes`."""

from collections import Counter
from collections.abc import Sequence

from perfdb.git import short_name
from perfdb.queries.nodes import Node, Nodes, NodeSeries, Occasion
from perfdb.queries.series.distinctions import distinctions
from perfdb.queries.series.points import TREND_POINTS
from perfdb.report.charts import Bar, BarChart, Chart, Mark, Trace
from perfdb.report.sheet import Block, Column, Row, Sheet, Table, TableCell, Toned, Trend, Value, one_line
from perfdb.report.words import change_cell, count_cell, series_names, verdict_word
from perfdb.safety.text import count
from perfdb.terms.times import show_time
from perfdb.terms.units import show_change, show_value

_COLUMNS = (
    Column("verdict"),
    Column("host", shrinks=True),
    Column("hardware", shrinks=True, cut="end", heading="{}"),
    Column("vs peers", numeric=True),
    Column("on", shrinks=True, cut="end"),
    Column("since", drop=1),
    Column("failed", numeric=True, drop=2),
    Column("series", numeric=True, drop=3),
    Column("runs", numeric=True, drop=4),
    Column("trend", drop=5),
)
_SERIES_COLUMNS = (
    Column("benchmark", shrinks=True),
    Column("metric", shrinks=True),
    Column("value", numeric=True, drop=2),
    Column("vs peers", numeric=True),
    Column("runs", numeric=True, drop=3),
    Column(""),
)
_MOST_SOUND, _MOST_DETAILED, _MOST_SERIES = 10, 3, 5


def nodes_sheet(nodes: Nodes, *, everything: bool = False) -> Sheet:
    """The outliers and the slowest of the rest, then what each outlier is off on."""
    if not nodes.rows:
        return list(nodes.notes)
    outliers = [row for row in nodes.rows if row.outlier]
    last = len(nodes.rows) if everything else len(outliers) + _MOST_SOUND
    shown = [row for place, row in enumerate(nodes.rows) if place < last or row.failed_runs]
    table = nodes_table(shown)
    model = table.take_shared("hardware") if len({row.hardware for row in nodes.rows}) == 1 else ""
    sheet: list[Block] = [Toned(one_line([*nodes_headline(nodes), model]), "strong"), "", table]
    if hidden := len(nodes.rows) - len(shown):
        sheet.append(Toned(f"and {hidden:,} more, up to {show_change(nodes.rows[-1].change)}; --all lists them", "dim"))
    for node in nodes.rows if len(nodes.rows) == 1 else outliers[: None if everything else _MOST_DETAILED]:
        series = node.series[: None if everything else _MOST_SERIES]
        sheet += ["", node_story(node), node_series_table(series)]
        if hidden := len(node.series) - len(series):
            sheet.append(Toned(f"and {hidden:,} more; --all lists them", "dim"))
    return [*sheet, "", *nodes.notes] if nodes.notes else sheet


def nodes_headline(nodes: Nodes) -> list[Toned]:
    """`20 machines`, then `1 worse` or `none stands out`."""
    counts = Counter(row.verdict for row in nodes.rows if row.outlier)
    outliers = [Toned(f"{number:,} {word}", verdict_word(word).tone) for word, number in counts.items()]
    return [Toned(count(len(nodes.rows), "machine")), *(outliers or [Toned("none stands out")])]


def nodes_table(nodes: Sequence[Node]) -> Table[Node]:
    """A row for each machine."""
    rows = []
    for rank, node in enumerate(nodes):
        word = verdict_word(node.verdict)
        trend = [1 + change for _, change in node.trend[-TREND_POINTS:]]
        cells: list[TableCell] = [
            Value(rank, *word),
            node.host,
            node.hardware or "unknown hardware",
            change_cell(node.change, word.tone if node.overall else ""),
            _off_on(node),
            _occasion(node.since) if node.since else "",
            count_cell(node.failed_runs, "bad") if node.failed_runs else "",
            count_cell(len(node.series), "dim"),
            count_cell(node.runs, "dim"),
            Trend(trend, word.tone) if len(trend) > 2 else "",
        ]
        rows.append(Row(cells, node, (node.host, node.hardware)))
    return Table(_COLUMNS, rows)


def node_series_table(series: Sequence[NodeSeries]) -> Table[NodeSeries]:
    """A row for each series of one machine."""
    rows = []
    for one, name in zip(series, node_series_names(series), strict=True):
        tone = verdict_word("worse" if one.change < 0 else "better").tone if one.stands_out else ""
        cells: list[TableCell] = [
            name,
            one.series.metric,
            Value(one.value, show_value(one.value, one.series.unit)),
            change_cell(one.change, tone),
            count_cell(one.runs, "dim"),
            Toned("stands out" * one.stands_out, tone),
        ]
        rows.append(Row(cells, one, one.series))
    return Table(_SERIES_COLUMNS, rows)


def node_series_names(series: Sequence[NodeSeries]) -> list[str]:
    """A short name for each."""
    plain = [one.series for one in series]
    return series_names(plain, distinctions(plain))


def node_story(node: Node) -> Toned:
    """`node07 is 5.1% behind its 19 peers over 16 series, since 9f31c0e`."""
    size = f"{abs(node.telling_change):.1%} {'behind' if node.telling_change < 0 else 'ahead of'}"
    story = f"{node.host} is {size} its {count(node.peers, 'peer')}"
    if node.outlier and not node.overall:
        others = sum(one.stands_out for one in node.series) - 1
        story += f" on {node_series_names(node.series)[0]}" + f", and off on {others:,} more" * bool(others)
    else:
        story += f" over {count(len(node.series), 'series', 'series')}"
    if node.since:
        story += f", since {_occasion(node.since)}"
    elif node.outlier and len(node.trend) > 1:
        story += f", since its first run at {_occasion(node.trend[0][0])}"
    return Toned(story, verdict_word(node.verdict).tone if node.outlier else "")


def node_chart(node: Node) -> Chart | BarChart:
    """The machine as a percentage of its peers: over time or, if it was measured at just one, series by series."""
    if len(node.trend) < 2:
        named = zip(node_series_names(node.series), node.series, strict=True)
        return BarChart([Bar(name, 1 + one.change, f"{1 + one.change:.1%}") for name, one in named])
    occasions, word = [occasion for occasion, _ in node.trend], verdict_word(node.verdict)
    marks = tuple(Mark(at, word.text[0], word.tone, "since") for at, one in enumerate(occasions) if one == node.since)
    trace = Trace(tuple(100 * (1 + change) for _, change in node.trend))
    return Chart(tuple(map(_occasion, occasions)), (trace,), "%", marks, level=100)


def _off_on(node: Node) -> str:
    if not node.outlier or node.overall:
        alike = sum(one.change / node.change > 0.5 for one in node.series) if node.overall and node.change else 0
        return f"{alike:,} of {len(node.series):,} series" if alike else ""
    others = sum(one.stands_out for one in node.series) - 1
    return f"{show_change(node.telling_change)} {node_series_names(node.series)[0]}" + f" +{others}" * bool(others)


def _occasion(occasion: Occasion) -> str:
    return short_name(occasion.commit) or show_time(occasion.time)[:10]
