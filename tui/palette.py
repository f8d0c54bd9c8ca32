"""Colours. Orange is worse and blue is better, which colour-blind readers can tell apart; bad news is also bold."""

from collections.abc import Iterable
from functools import cache

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip
from textual.theme import Theme
from textual.widget import Widget

from perfdb.safety.text import plain

DARK = Theme(
    name="perfdb-dark",
    primary="#7FD1C7",
    accent="#7FD1C7",
    warning="#E69F00",
    error="#E69F00",
    success="#56B4E9",
    foreground="#D8DEE9",
    background="#12161C",
    surface="#181D25",
    panel="#222A35",
)
LIGHT = Theme(
    name="perfdb-light",
    primary="#0B7065",
    accent="#0B7065",
    warning="#A85400",
    error="#A85400",
    success="#00639B",
    foreground="#22272E",
    background="#FBFBF9",
    surface="#F0F1EE",
    panel="#E1E4E0",
    dark=False,
)
BREAK = "\n"
"""As a part of its own, it starts a new line; inside any other text it is a space."""

Part = str | tuple[str, str]
"""Text, or text with a tone or an ink."""

_ON_DARK_AND_LIGHT = {
    "": ("none", "none"),
    "bad": ("bold #E69F00", "bold #A85400"),
    "good": ("#56B4E9", "#00639B"),
    "doubt": ("#E0C56E", "#7D6400"),
    "dim": ("#8792A2", "#626B78"),
    "faint": ("#46505E", "#B4BAC2"),
    "strong": ("bold #FFFFFF", "bold #000000"),
    "key": ("bold #7FD1C7", "bold #0B7065"),
    "tab": ("bold #12161C on #7FD1C7", "bold #FBFBF9 on #0B7065"),
    "match": ("reverse", "reverse"),
    "accent": ("#7FD1C7", "#0B7065"),
    "violet": ("#B9A2F2", "#6B46C1"),
    "sand": ("#E5D5A8", "#77662F"),
    "rose": ("#EE9BC0", "#B02E6E"),
    "lime": ("#B5D779", "#4F7511"),
}


@cache
def style_of(tone: str, dark: bool) -> Style:
    """The Rich style for a tone, in the dark or the light theme."""
    return Style.parse(_ON_DARK_AND_LIGHT[tone][not dark])


def split(part: Part) -> tuple[str, str]:
    """A part's text and tone."""
    return (part, "") if isinstance(part, str) else part


def painted(dark: bool, *parts: Part) -> Text:
    """Join the parts into Rich text, which is never read as markup."""
    return Text.assemble(*((t if t == BREAK else plain(t), style_of(tone, dark)) for t, tone in map(split, parts)))


def strip_of(widget: Widget, spans: Iterable[tuple[str, str]], base: Style | None = None) -> Strip:
    """A line as wide as the widget. Each segment gets a style, since under NO_COLOR Textual crashes without one."""
    base, dark = base or widget.rich_style, widget.app.current_theme.dark
    segments = [Segment(text, base + style_of(tone, dark)) for text, tone in spans]
    return Strip(segments).adjust_cell_length(widget.size.width, base)
