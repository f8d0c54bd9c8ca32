"""What the commands that launch processes share: progress on stderr, and stopping on a signal."""

import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import typer

from perfdb.api.database import Database
from perfdb.cli.output import print_answer, terminal_width, warn
from perfdb.queries.compare.answer import Comparison
from perfdb.report.layouts.run import failure_sheet, progress_parts, run_sheet
from perfdb.report.renderers.cells import status_line
from perfdb.report.sheet import Sheet, Toned
from perfdb.runners.launch.outcomes import RunReport
from perfdb.runners.launch.progress import RunProgress


class Watch:
    """Shows a launch's progress on stderr: one redrawn line in a terminal, or in a CI log a line for each run."""

    def __init__(self) -> None:
        self.cancel = threading.Event()
        self.hung_up = threading.Event()
        self.signal = 0
        self._told: set[str] = set()
        self._drawn = False

    def progress(self, progress: RunProgress) -> None:
        """Show how far the launch has come."""
        self.warn(progress.warnings)
        is_queue_news = progress.phase == "queued" and progress.outcome not in self._told
        if is_queue_news:
            self._told.add(progress.outcome)
        # A terminal that has closed must not keep the finished runs from being stored.
        with suppress(OSError):
            if width := terminal_width(sys.stderr):
                sys.stderr.write(f"\r{status_line(*progress_parts(progress), width - 1)}\x1b[K")
                self._drawn = True
            elif progress.phase in ("done", "failed") or is_queue_news:
                sys.stderr.write(f"{status_line(*progress_parts(progress))}\n")
            sys.stderr.flush()

    def warn(self, warnings: Sequence[str]) -> None:
        """Print those of the warnings that have not been printed yet."""
        if new := [warning for warning in warnings if warning not in self._told]:
            self._told.update(new)
            self.say([Toned(warning, "doubt") for warning in new])

    def say(self, sheet: Sheet) -> None:
        """Print on stderr, in place of the progress line."""
        self.clear()
        with suppress(OSError):
            warn(sheet)

    @contextmanager
    def reporting(self, report: RunReport) -> Iterator[None]:
        """Print a launch's failures and warnings. After the block, exit as a shell would if a signal stopped it."""
        try:
            self.say(failure_sheet(report.failures))
            self.warn(report.warnings)
            yield
        finally:
            if self.signal:
                raise typer.Exit(128 + self.signal)

    def clear(self) -> None:
        """Erase the progress line."""
        with suppress(OSError):
            sys.stderr.write("\r\x1b[K" if self._drawn else "")
            sys.stderr.flush()
        self._drawn = False

    def stop(self, number: int, _: object) -> None:
        """The signal handler: asks the launch to stop."""
        self.signal = number
        if number == signal.SIGHUP:
            self.hung_up.set()
        self.cancel.set()


@contextmanager
def watching() -> Iterator[Watch]:
    """Watch a launch. Meanwhile a signal only asks it to stop, and so cannot interrupt storing or cleaning up."""
    watch, earlier = Watch(), {}
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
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
    """Print the report of a launch, and exit with 1 if a run failed."""
    with watch.reporting(report):
        print_answer(report, run_sheet, format)
    if report.failures:
        raise typer.Exit(1)


def confirm_suspects(database: Database, comparison: Comparison) -> bool:
    """Run the suspects again, for `--confirm`. Returns whether there are new runs to compare."""
    with watching() as watch:
        report = database.confirm(comparison, progress=watch.progress, cancel=watch.cancel)
    with watch.reporting(report):
        return any(outcome.runs for outcome in report.outcomes)
