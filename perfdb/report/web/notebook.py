"""Shows any answer in a notebook, by the sheet that its command prints."""

from collections.abc import Callable, Mapping
from typing import Any

from markupsafe import Markup

from perfdb.queries.answer import Answer
from perfdb.report.layouts import bisect, report, run
from perfdb.report.layouts.browse import coverage, history, show
from perfdb.report.layouts.browse.list import listing_sheet
from perfdb.report.layouts.choose import frontier, matrix, scaling
from perfdb.report.layouts.files import formats, sources
from perfdb.report.layouts.judge import changes, check, compare, nodes, why
from perfdb.report.layouts.writes import merge, setups
from perfdb.report.renderers.text import render_text
from perfdb.report.sheet import Block, Sheet, Table, Toned
from perfdb.report.web import vega
from perfdb.report.web.chart_data import AnyChart
from perfdb.report.web.palette import FOR_STYLES, OF_THE_PAGE
from perfdb.report.web.sheets import SheetWriter, templates

LAYOUTS: Mapping[str, Callable[[Any], Sheet]] = {
    "Bisection": bisect.bisection_sheet,
    "Changes": changes.changes_sheet,
    "Comparison": compare.comparison_sheet,
    "Coverage": coverage.coverage_sheet,
    "Diagnosis": merge.diagnosis_sheet,
    "Explanation": why.explanation_sheet,
    "FormatList": formats.formats_sheet,
    "Frontier": frontier.frontier_sheet,
    "Gate": check.gate_sheet,
    "Golden": check.golden_sheet,
    "History": history.history_sheet,
    "Listing": listing_sheet,
    "Matrix": matrix.matrix_sheet,
    "Nodes": nodes.nodes_sheet,
    "Report": report.report_sheet,
    "RunDetail": show.run_detail_sheet,
    "RunList": sources.runs_sheet,
    "RunReport": run.run_sheet,
    "Scaling": scaling.scaling_sheet,
    "Setups": setups.setups_sheet,
    "Sources": sources.sources_sheet,
    "Suite": run.suite_sheet,
    "Values": sources.values_sheet,
}
"""By the name of the answer's class."""
_MOST_ROWS, _MOST_TABLES, _MOST_CHARTS, _CHART_WIDTH = 60, 12, 4, 720
"""A notebook's file keeps all that a cell shows."""


def notebook_html(answer: Answer) -> str:
    """The answer as HTML with no script. It has charts where the `report` extra is installed."""
    room = _MOST_CHARTS if vega.can_draw() else 0

    def figure(chart: AnyChart) -> Markup:
        nonlocal room
        if (room := room - 1) < 0:
            return Markup("")
        return Markup("<figure>{}</figure>").format(Markup(vega.inline_svg(chart, OF_THE_PAGE, _CHART_WIDTH)))

    body = SheetWriter(figure, _MOST_ROWS).write(_opening(answer))
    return templates().get_template("notebook.html").render(FOR_STYLES, body=body)


def notebook_text(answer: Answer) -> str:
    """The same as text, for IPython in a terminal."""
    blocks: list[Block] = []
    for block in _opening(answer):
        if isinstance(block, Table) and len(block.rows) > _MOST_ROWS:
            blocks += [Table(block.columns, block.rows[:_MOST_ROWS]), f"{_MOST_ROWS} of {len(block.rows):,} rows"]
        else:
            blocks.append(block)
    return render_text(blocks).rstrip()


def _opening(answer: Answer) -> Sheet:
    """The answer's sheet, up to its first few tables."""
    sheet = LAYOUTS[type(answer).__name__](answer)
    tables = [at for at, block in enumerate(sheet) if isinstance(block, Table)]
    if len(tables) <= _MOST_TABLES:
        return sheet
    rest = Toned(f"{_MOST_TABLES} of {len(tables):,} tables. to_pandas() gives every row.", "dim")
    return [*sheet[: tables[_MOST_TABLES - 1] + 1], rest]
