"""Widgets that show toned text."""

from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget

from perfdb.tui.palette import Part, painted, split


class Line(Widget):
    """One line of text, cut at its end if it is too long."""

    DEFAULT_CSS = "Line { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"
    _parts: tuple[Part, ...] = ()

    def show(self, *parts: Part) -> None:
        """Replace the text."""
        if parts != self._parts:
            self._parts = parts
            self.refresh(layout=self.is_mounted and (self.styles.is_auto_height or self.styles.is_auto_width))

    def render(self) -> Text:
        return painted(self.app.current_theme.dark, *self._parts)


class Paragraph(Line):
    """Text that wraps, and is as tall as it needs."""

    DEFAULT_CSS = "Paragraph { height: auto; text-wrap: wrap; text-overflow: fold; }"


def dotted(parts: Iterable[Part]) -> list[Part]:
    """Put a dot between the parts, leaving out the empty ones."""
    return [piece for part in parts if split(part)[0] for piece in ((" · ", "dim"), part)][1:]
