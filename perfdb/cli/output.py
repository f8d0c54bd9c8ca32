"""Answers go to stdout, and progress and warnings to stderr. What is piped is plain."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import IO, TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from perfdb.queries.answer import Answer
    from perfdb.report.sheet import Sheet

AnAnswer = TypeVar("AnAnswer", bound="Answer")


def print_answer(answer: AnAnswer, lay_out: Callable[[AnAnswer], Sheet], format: str) -> None:
    """Print an answer in the format that the user chose. `lay_out` is called only for a table or Markdown."""
    if format == "table":
        print_sheet(lay_out(answer))
        return
    from perfdb.report.renderers.json_csv import render_json, write_csv
    from perfdb.report.renderers.markdown import render_markdown

    with stdout() as stream:
        if format == "csv":
            write_csv(answer.records(), stream)
        else:
            stream.write(render_json(answer) if format == "json" else render_markdown(lay_out(answer)))


def print_sheet(sheet: Sheet) -> None:
    """Print a sheet to stdout, fitted to the terminal if there is one."""
    with stdout() as stream:
        stream.write(_as_text(sheet, stream))


def warn(sheet: Sheet) -> None:
    """Print a sheet to stderr."""
    with stderr() as stream:
        stream.write(_as_text(sheet, stream))


def terminal_width(stream: IO[str]) -> int | None:
    """The terminal's width in columns; None for a pipe or a file."""
    return (os.get_terminal_size(stream.fileno()).columns or 80) if stream.isatty() else None


def stdout() -> AbstractContextManager[IO[str]]:
    """Standard output, for a `with` block that ends quietly if the reader has gone."""
    return _closable(sys.stdout)


def stderr() -> AbstractContextManager[IO[str]]:
    """Standard error, for a `with` block that ends quietly if the reader has gone."""
    return _closable(sys.stderr)


@contextmanager
def _closable(stream: IO[str]) -> Iterator[IO[str]]:
    """A reader such as `head` that has seen enough is no error."""
    try:
        yield stream
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def progress_bar(action: str) -> Iterator[Callable[[int, int, str], None] | None]:
    """Show a progress bar on stderr. Yields a callback for (done, total, subject), or None if there is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    import time

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    from perfdb.safety.text import plain, shorten

    columns = TextColumn(action), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    subject = TextColumn("{task.description}", style="dim", markup=False)
    # No thread refreshes it, so that ingest may fork.
    with Progress(*columns, subject, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, drawn = bar.add_task("", total=None), 0.0
        bar.refresh()

        def update(done: int, total: int, what: str) -> None:
            nonlocal drawn
            due = time.monotonic() - drawn > 0.1
            bar.update(task, completed=done, total=total, description=shorten(plain(what), 40), refresh=due)
            drawn = time.monotonic() if due else drawn

        yield update


def _as_text(sheet: Sheet, stream: IO[str]) -> str:
    from perfdb.report.renderers.text import render_text

    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return render_text(sheet, width=terminal_width(stream), colour=colour)
