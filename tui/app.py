"""The Textual application: its themes, its start and its end."""

import asyncio
import signal
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

from perfdb.api.database import Database
from perfdb.api.internal import Workbench
from perfdb.tui.palette import DARK, LIGHT
from perfdb.tui.preferences import Preferences
from perfdb.tui.scope import Scope
from perfdb.tui.screen.main import MainScreen
from perfdb.tui.widgets.plot import NO_BRAILLE


class Dashboard(App[None]):
    """What `perfdb tui` runs."""

    TITLE = "perfdb"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    .-short .when-tall, .-narrow .when-wide { display: none; }
    Toast { padding: 0 1; max-width: 90%; width: 70; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c,ctrl+q", "leave", priority=True)]

    def __init__(
        self,
        database: Database,
        *,
        where: str = "",
        span: str | None = None,
        ref: str | None = None,
        names_database: bool = False,
        dark: bool | None = None,
        braille: bool | None = None,
    ) -> None:
        """With a span, `A..B`, it opens on that diff. `dark` and `braille` override the saved choices."""
        super().__init__()
        self.scope, self._span = Scope(Workbench(database), where, ref, names_database), span
        self._kept = Preferences.load()
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.theme = (DARK if (self._kept.dark if dark is None else dark) else LIGHT).name
        self._braille = self._kept.braille if braille is None else braille
        self.animation_level = "none"

    def get_default_screen(self) -> MainScreen:
        self.main = MainScreen(self.scope, self._span)
        return self.main

    def on_mount(self) -> None:
        self.set_class(not self._braille, NO_BRAILLE)
        if not self.is_headless:
            # A closed terminal must not leave a launched process running.
            for name in {"SIGTERM", "SIGHUP"} & set(dir(signal)):
                asyncio.get_running_loop().add_signal_handler(getattr(signal, name), self.exit)

    def on_unmount(self) -> None:
        self.workers.cancel_all()
        self.scope.close()

    def action_leave(self) -> None:
        """Quit, asking first if a launch is running."""
        self.main.action_leave()

    def action_switch_theme(self) -> None:
        self._kept.dark = not self.current_theme.dark
        self.theme = (DARK if self._kept.dark else LIGHT).name
        self._kept.save()

    def action_switch_braille(self) -> None:
        self._braille = self._kept.braille = not self._braille
        self.set_class(not self._braille, NO_BRAILLE)
        self._kept.save()
        for plot in self.main.query("Plot"):
            plot.refresh()
