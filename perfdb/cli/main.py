"""The entry point, and the one place where expected errors become messages and exit codes."""

import importlib
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from perfdb.cli import commands
from perfdb.errors import PerfdbError
from perfdb.memory import rare_collections
from perfdb.text import plain

_ORDER = (
    "ingest add list show history compare check accept golden changes matrix coverage run bisect collect tui edit "
    "exclude rm reingest merge export formats doctor"
)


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
    """


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_perfdb,
        no_args_is_help=True,
        rich_markup_mode=None,  # Rich's help takes longer to import than all the rest of --help.
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    modules = pkgutil.iter_modules(commands.__path__, f"{commands.__name__}.")
    found = {name: item for module in modules for name, item in importlib.import_module(module.name).COMMANDS.items()}
    for name in sorted(found, key=lambda name: f" {_ORDER} {name} ".index(f" {name} ")):
        if isinstance(found[name], typer.Typer):
            app.add_typer(found[name], name=name)
        else:
            app.command(name, **getattr(found[name], "typer_options", {}))(found[name])
    return app


def _prepare_streams() -> None:
    """What is piped is UTF-8 in any locale, since it is data. A stream that was closed swallows what it is given."""
    for name in ("stdout", "stderr"):
        if (stream := getattr(sys, name)) is None:
            setattr(sys, name, io.TextIOWrapper(io.FileIO(os.devnull, "w"), "utf-8"))
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")


def main(arguments: Sequence[str] | None = None) -> None:
    _prepare_streams()
    try:
        with rare_collections():
            build_app()(arguments, prog_name="perfdb")
    except (PerfdbError, OSError) as error:
        sys.stderr.write("".join(f"{plain(line)}\n" for line in str(error).split("\n")))
        sys.exit(2)
