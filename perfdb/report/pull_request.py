"""A comparison as a comment on a pull request."""

from collections.abc import Callable

from perfdb.report.markdown import render_markdown
from perfdb.report.sheet import Sheet

LONGEST = 65_000
"""GitHub refuses a comment of more than 65,535 characters; this leaves a workflow room for a line of its own."""


def pull_request_comment(lay_out: Callable[[int], Sheet], rows: int) -> str:
    """`lay_out` is given the most rows that it may show. They are worst first, so the least are what is cut."""
    most = min(rows, 1000)
    while len((text := render_markdown(lay_out(most))).encode()) > LONGEST and most:
        most = most * 2 // 3
    return text
