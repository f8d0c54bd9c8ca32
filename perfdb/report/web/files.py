"""Saves a report as the kind of file that its name asks for."""

from pathlib import Path

from perfdb.errors import UsageError
from perfdb.queries.report.answer import Report
from perfdb.report.layouts.report import report_page
from perfdb.report.layouts.slide import CHARTS, report_slide
from perfdb.report.web import vega
from perfdb.report.web.page import render_page
from perfdb.safety.files import write_whole

_PAGES, _PICTURES = (".html", ".htm"), (".svg", ".png")


def check_target(path: Path, chart: str) -> None:
    """Raise an error if the file could not be written, before any time goes into its content."""
    suffix = path.suffix.lower()
    if suffix not in (*_PAGES, *_PICTURES):
        advice = " For a PDF, print the page from a browser." * (suffix == ".pdf")
        raise UsageError(f"{path}: end the name in .html for a page, or in .svg or .png for one chart.{advice}")
    if chart and chart not in CHARTS:
        raise UsageError(f"There is no chart called {chart}. Known: {', '.join(CHARTS)}.")
    if chart and suffix in _PAGES:
        raise UsageError(f"A page has all its charts. For the {chart} alone, end the name in .svg or .png.")
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Give a file's name.")
    vega.check_can_draw()


def save(report: Report, path: Path, title: str, chart: str) -> str:
    """Write the file whole, with any folder that it needs, and say what it shows."""
    check_target(path, chart)
    content: str | bytes
    if path.suffix.lower() in _PAGES:
        page = report_page(report, title)
        content, said = render_page(page), page.subtitle
    else:
        slide = report_slide(report, chart)
        headings = [title, slide.title] if title else [slide.title]
        content = vega.slide(slide.chart, [*headings, *slide.remarks], path.suffix.lower().lstrip("."))
        said = ". ".join(filter(None, (slide.title, slide.advice)))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None
    return said
