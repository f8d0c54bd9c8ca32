"""The entry point, and the one place where expected errors become messages and exit codes."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from perfdb.cli import commands
from perfdb.cli.groups import with_groups
from perfdb.cli.help import Command, Commands
from perfdb.cli.output import stderr
from perfdb.errors import PerfdbError
from perfdb.memory.collector import rare_collections
from perfdb.safety.text import plain

_JUDGING = {"compare", "check", "changes", "history", "nodes"}
"""These launch no benchmark, so numpy can be kept from starting a thread a core, which only slows them."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"perfdb {version('perfdb')}")
        raise typer.Exit


def _perfdb(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """A results database and terminal dashboard for ML benchmarks.

    \b
    Example:
      perfdb ingest logs/
      perfdb compare --commit main..HEAD
      perfdb tui

    Each command has its own --help, with examples.
    """


def build_app(called: str = "") -> typer.Typer:
    """With the name of a command, just that one: setting up the options of all is a tenth of a query's time."""
    app = typer.Typer(
        cls=Commands,
        callback=_perfdb,
        no_args_is_help=True,
        rich_markup_mode=None,  # Rich's help takes longer to import than all the rest of --help.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    found: dict[str, Any] = {}
    # `list`, `history` and `show` should not wait for the modules that come before theirs.
    for name in [called] if called in names else sorted(names, key=lambda name: name != "browse"):
        found |= importlib.import_module(f"{commands.__name__}.{name}").COMMANDS
        if called in found:
            found = {called: found[called]}
            break
    for name, item in found.items():
        if isinstance(item, typer.Typer):
            app.add_typer(item, name=name)
        else:
            app.command(name, cls=Command, **getattr(item, "typer_options", {}))(with_groups(item))
    return app


def _prepare_streams() -> None:
    """What is piped is UTF-8 in any locale, since it is data. A stream that was closed swallows what it is given."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command that the arguments name; by default those of the process."""
    _prepare_streams()
    words = sys.argv[1:] if arguments is None else arguments
    if arguments is None and _JUDGING.intersection(words[:1]) and "--confirm" not in words:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        with rare_collections():
            build_app(*words[:1])(arguments, prog_name="perfdb")
    except SystemExit as ending:
        # Typer prints help by itself, and calls a reader that has seen enough a failure.
        asked_for_help = {"-h", "--help"} & set(words)
        if not (asked_for_help and isinstance(ending.__context__, BrokenPipeError)):
            raise
    except (PerfdbError, OSError) as error:
        with stderr() as stream:
            stream.write("".join(f"{plain(line)}\n" for line in str(error).split("\n")))
        sys.exit(2)
    finally:
        if arguments is None:
            gc.freeze()  # The process is about to end, and a last search for cycles would only delay that.
