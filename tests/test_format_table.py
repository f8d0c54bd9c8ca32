"""The manual's table of formats is generated from the formats. Run this file to write it."""

from pathlib import Path

from perfdb.ingest.pipeline.registry import BUILT_IN, installed
from perfdb.queries.files.formats import FormatList, in_listed_order
from perfdb.report.layouts.files.formats import formats_sheet
from perfdb.report.renderers.markdown import render_markdown

PAGE = Path(__file__).parents[1] / "docs/formats.md"


def page_as_it_should_be():
    """What `perfdb formats --format markdown` prints where there is no plug-in or rule file, in place of the table."""
    built_in = in_listed_order(entry for entry in installed().known if entry.provider == BUILT_IN)
    before, start, rest = PAGE.read_text().partition("| from |")
    after = "".join(line for line in (start + rest).splitlines(keepends=True) if not line.startswith("|"))
    return before + render_markdown(formats_sheet(FormatList(built_in, ()))) + after


def test_the_manual_lists_every_format():
    assert PAGE.read_text() == page_as_it_should_be(), "docs/formats.md is stale: run python tests/test_format_table.py"


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be())
