"""Colours. Orange is worse and blue is better, which colour-blind readers can tell apart; bad news is also bold."""

from functools import cache

from rich.style import Style
from rich.text import Text
from textual.theme import Theme

from perfdb.report.sheet import Toned
from perfdb.text import plain

THEME = Theme(
    name="perfdb",
    primary="#7FD1C7",
    accent="#7FD1C7",
    warning="#E69F00",
    error="#E69F00",
    success="#56B4E9",
    foreground="#D8DEE9",
    background="#12161C",
    surface="#181D25",
    panel="#222A35",
    variables={"footer-background": "#222A35", "footer-key-foreground": "#7FD1C7"},
)
_ON_DARK_AND_LIGHT = {
    "": ("none", "none"),
    "bad": ("bold #E69F00", "bold #A85400"),
    "good": ("#56B4E9", "#00639B"),
    "doubt": ("#E0C56E", "#7D6400"),
    "dim": ("#8792A2", "#626B78"),
    "strong": ("bold #FFFFFF", "bold #000000"),
    "accent": ("#7FD1C7", "#0B7065"),
}


@cache
def style_of(tone: str, dark: bool) -> Style:
    return Style.parse(_ON_DARK_AND_LIGHT[tone][not dark])


def painted(dark: bool, *parts: str | Toned | tuple[str, str]) -> Text:
    spans = [(part, "") if isinstance(part, str) else part for part in parts]
    return Text.assemble(*((plain(text), style_of(tone, dark)) for text, tone in spans))
