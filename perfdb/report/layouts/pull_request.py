"""A comparison as a comment on a pull request."""

from collections.abc import Callable

from perfdb.report.layouts.compare_table import Room
from perfdb.report.renderers.markdown import render_markdown
from perfdb.report.sheet import Sheet

LONGEST = 65_000
"""GitHub refuses a comment of more than 65,535 characters; this leaves a workflow room for a line of its own."""


def pull_request_comment(lay_out: Callable[[Room], Sheet], *, everything: bool) -> str:
    """Rows come worst first, so those that are cut matter least."""
    most = 1000
    while len((text := render_markdown(lay_out(Room(everything, most)))).encode()) > LONGEST and most:
        most = most * 2 // 3
    return text
