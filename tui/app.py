"""The application: which views there are, and the keys that work everywhere."""

from typing import Any, ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from perfdb.api.database import Database
from perfdb.tui.main_screen import MainScreen
from perfdb.tui.palette import THEME
from perfdb.tui.scope import Scope
from perfdb.tui.views.base import View
from perfdb.tui.views.browse import BrowseView
from perfdb.tui.views.diff import DiffView


class Dashboard(App[None]):
    TITLE = "perfdb"
    CSS = ".-short .when-tall { display: none; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("question_mark", "help", "Help"),
        Binding("q", "quit", "Quit"),
        Binding("ctrl+c", "quit", "Quit", show=False, priority=True),
    ]

    def __init__(self, database: Database, *, where: str = "", span: str | None = None, ref: str | None = None) -> None:
        """With a span, `A..B`, it opens on the diff of those commits."""
        super().__init__()
        self._scope, self._span = Scope(database, where, ref), span
        self.register_theme(THEME)
        self.theme = THEME.name

    def get_default_screen(self) -> MainScreen:
        diff = DiffView(self._scope, self._span)
        views: list[View[Any]] = [BrowseView(self._scope), diff]  # In the order of their number keys.
        return MainScreen(self._scope, views, views.index(diff) if self._span else 0)

    def action_help(self) -> None:
        if self.screen.query("HelpPanel"):
            self.action_hide_help_panel()
        else:
            self.action_show_help_panel()
