"""Writes a page as one HTML file, which holds its styles, scripts and data, and may fetch nothing."""

import hashlib
import time
from base64 import b64encode
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import orjson
from markupsafe import Markup

from perfdb.records import Series
from perfdb.report.charts import Chart
from perfdb.report.layouts.report import Page, PageSection
from perfdb.report.sheet import Toned
from perfdb.report.web import vega
from perfdb.report.web.chart_data import AnyChart, ChartData, Tick, chart_data, line_data, ticks_of
from perfdb.report.web.palette import FOR_STYLES, OF_THE_PAGE
from perfdb.report.web.sheets import SheetWriter, templates
from perfdb.safety.text import plain
from perfdb.terms.times import show_time

_FIRST_ROWS = 40
_SCRIPTS = ("charts.js", "tables.js", "page.js")
_FIGURE = Markup('<figure class="{}" data-chart="{}"><div class="plot"></div><figcaption></figcaption></figure>')


class _Charts:
    """The data of a page's charts. Thousands of histories have the same commits, so each is kept once."""

    def __init__(self) -> None:
        self.data: list[ChartData] = []
        self.axes: list[list[int]] = []
        self.ticks: dict[Tick, int] = {}
        self._axis_numbers: dict[object, int] = {}

    def figure(self, chart: AnyChart) -> Markup:
        """Keep the chart, and give the element that it will be drawn in."""
        data = line_data(chart) | {"axis": self._axis(chart)} if isinstance(chart, Chart) else chart_data(chart)
        self.data.append(data)
        return _FIGURE.format(data["kind"], len(self.data) - 1)

    def _axis(self, chart: Chart) -> int:
        number = self._axis_numbers.setdefault((chart.labels, chart.dates, chart.subjects), len(self.axes))
        if number == len(self.axes):
            self.axes.append([self.ticks.setdefault(tick, len(self.ticks)) for tick in ticks_of(chart)])
        return number


def render_page(page: Page) -> str:
    """The whole file."""
    charts, links = _Charts(), {series: _link(series) for series in page.histories}
    writer = SheetWriter(charts.figure, _FIRST_ROWS, keeps_the_rest=True, links=links)
    sections = [_section(section, writer) for section in page.sections]
    in_sections = len(charts.data)
    histories = {links[series]: str(writer.write(sheet)) for series, sheet in page.histories.items()}
    data = {
        "charts": charts.data[:in_sections],
        "axes": charts.axes,
        "ticks": list(charts.ticks),
        "specs": {kind: vega.spec(kind, OF_THE_PAGE) for kind in vega.KINDS},
    }
    folder = files("perfdb.report.web").joinpath("templates")
    script = "\n".join(folder.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    library = vega.library()
    return (
        templates()
        .get_template("page.html")
        .render(
            FOR_STYLES,
            title=plain(page.title),
            subtitle=plain(page.subtitle),
            sections=sections,
            data=_in_script(data),
            history_data=_in_script({"sheets": histories, "charts": charts.data[in_sections:]}),
            script=Markup(script),
            library=Markup(library),
            script_hashes=Markup(" ".join(map(_permission, (script, library)))),
            made=show_time(time.time()),
            version=version("perfdb"),
        )
    )


def _section(section: PageSection, writer: SheetWriter) -> dict[str, Any]:
    has_all = any(view.key == "all" for view in section.views[1:])
    views = [
        {"key": plain(key), "name": plain(name), "html": writer.write_cards(sheet, offers_all=has_all and key != "all")}
        for key, name, sheet in section.views
    ]
    tallies = [Toned(plain(text), tone) for text, tone in section.tallies]
    return section._asdict() | {"title": plain(section.title), "tallies": tallies, "views": views}


def _link(series: Series) -> str:
    """The same in every report, so that a link still leads to its series in tomorrow's."""
    named = series.benchmark, series.backend, sorted(series.params.items()), series.hardware, series.metric, series.unit
    return hashlib.blake2b(repr(named).encode(), digest_size=6).hexdigest()


def _in_script(data: object) -> Markup:
    """JSON with no `<`, which therefore cannot end its element or open a comment in it."""
    return Markup(orjson.dumps(data).decode().replace("<", "\\u003c"))


def _permission(script: str) -> str:
    """What a content security policy must say for this script, and no other, to run."""
    return f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
