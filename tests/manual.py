"""The manual's pages, and the examples in them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "sample_runs/README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks(text, language):
    return [body for found, body in FENCED.findall(text) if found == language]


def command_words(line):
    """What follows `perfdb`, up to a comment, a pipe or a redirection."""
    words = shlex.split(line, comments=True)[1:]
    return words[: next((i for i, word in enumerate(words) if word in ("|", ">", ">>", "<", "&&", "||", "&")), None)]
