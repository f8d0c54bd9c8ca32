"""What the commands that launch processes share: progress on stderr, and stopping on a signal."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from perfdb.cli.output import print_answer, terminal_width, warn

if TYPE_CHECKING:
    from perfdb.api.database import Database
    from perfdb.queries.compare.answer import Comparison
    from perfdb.runners.launch.outcomes import RunReport
    from perfdb.runners.launch.progress import RunProgress

_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP")


class Watch:
    """A terminal gets one line that is redrawn. A CI log gets a line for each run that ends."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.hung_up = threading.Event()
        self.signal = 0
        self._told: set[str] = set()
        self._drawn = False

    def progress(self, progress: RunProgress) -> None:
        from perfdb.report.layouts.run import progress_parts
        from perfdb.report.renderers.cells import status_line

        self.warn(progress.warnings)
        # A terminal that has closed must not keep the finished runs from being stored.
        with suppress(OSError):
            if width := terminal_width(sys.stderr):
                sys.stderr.write(f"\r{status_line(*progress_parts(progress), width - 1)}\x1b[K")
                self._drawn = True
            elif progress.phase in ("done", "failed") or self._is_news_of_the_queue(progress):
                sys.stderr.write(f"{status_line(*progress_parts(progress))}\n")
            sys.stderr.flush()

    def _is_news_of_the_queue(self, progress: RunProgress) -> bool:
        news = progress.phase == "queued" and progress.outcome not in self._told
        self._told.update([progress.outcome] * news)
        return news

    def warn(self, warnings: Sequence[str]) -> None:
        from perfdb.report.sheet import Toned

        if new := [warning for warning in warnings if warning not in self._told]:
            self._told.update(new)
            self.clear()
            with suppress(OSError):
                warn([Toned(warning, "doubt") for warning in new])

    def note(self, text: str) -> None:
        from perfdb.report.sheet import Toned

        with suppress(OSError):
            warn([Toned(text, "dim")])

    def tell_of(self, report: RunReport) -> None:
        from perfdb.report.layouts.run import failure_sheet

        with suppress(OSError):
            warn(failure_sheet(report.failures))
        self.warn(report.warnings)

    def clear(self) -> None:
        with suppress(OSError):
            sys.stderr.write("\r\x1b[K" * self._drawn)
            sys.stderr.flush()
        self._drawn = False

    def exit_if_stopped(self) -> None:
        """With the status that a shell gives to a command that a signal ended."""
        if self.signal:
            raise typer.Exit(128 + self.signal)

    def stop(self, number: int, _: object) -> None:
        self.signal = number
        if number == signal.SIGHUP:
            self.hung_up.set()
        self.cancel.set()


@contextmanager
def watching() -> Iterator[Watch]:
    """Meanwhile a signal only asks to stop, so that it cannot land in the middle of storing or of cleaning up."""
    watch, earlier = Watch(), {}
    for number in (getattr(signal, name) for name in _STOPPING):
        # Under nohup a hangup is ignored, and stays so.
        ignored = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
        if threading.current_thread() is threading.main_thread() and not ignored:
            earlier[number] = signal.signal(number, watch.stop)
    try:
        yield watch
    finally:
        watch.clear()
        for number, handler in earlier.items():
            signal.signal(number, handler)


def show_runs(watch: Watch, report: RunReport, format: str) -> None:
    """Ends the command with 1 if a run failed."""
    from perfdb.report.layouts.run import run_sheet

    try:
        watch.tell_of(report)
        print_answer(report, run_sheet, format)
    finally:
        watch.exit_if_stopped()
    if report.failures:
        raise typer.Exit(1)


def confirm_suspects(database: Database, comparison: Comparison) -> bool:
    """For `--confirm`. Whether anything was run, so that the comparison is to be made again."""
    with watching() as watch:
        report = database.confirm(comparison, progress=watch.progress, cancel=watch.cancel)
    watch.tell_of(report)
    watch.exit_if_stopped()
    return any(outcome.runs for outcome in report.outcomes)
