"""The marks of a comment or a quotation into which a tool's output was pasted."""

import re

# `DEBUG:` is what a debug build of Google Benchmark once put before its rows.
_MARGIN = re.compile(r"^(?:DEBUG:|//+|[#*]|>(?: ?>)*)\s+")


def without_margin(line: str) -> str:
    """The line less a leading `#`, `//`, `*` or `>`."""
    return _MARGIN.sub("", line.strip())
