"""Builds one line for a widget that draws its own."""

from collections.abc import Iterable

from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip
from textual.widget import Widget

from perfdb.tui.palette import style_of


def strip_of(widget: Widget, spans: Iterable[tuple[str, str]], base: Style | None = None) -> Strip:
    """A line as wide as the widget. Each segment gets a style, since under NO_COLOR Textual crashes without one."""
    base, dark = base or widget.rich_style, widget.app.current_theme.dark
    segments = [Segment(text, base + style_of(tone, dark)) for text, tone in spans]
    return Strip(segments).adjust_cell_length(widget.size.width, base)
