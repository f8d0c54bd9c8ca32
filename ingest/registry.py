"""The known formats, and which of them owns a file."""

import importlib
import pkgutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from perfdb.errors import UsageError, suggestion
from perfdb.ingest import formats
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format


@cache
def known_formats() -> tuple[Format, ...]:
    """Every format, those to be asked first at the front."""
    modules = pkgutil.walk_packages(formats.__path__, f"{formats.__name__}.")
    found = [getattr(importlib.import_module(module.name), "FORMAT", None) for module in modules]
    return tuple(sorted(filter(None, found), key=lambda format: (-format.priority, format.name)))


def formats_with(rule_files: Sequence[Path]) -> tuple[Format, ...]:
    """The known formats together with a project's own."""
    return known_formats()


def format_named(name: str, among: Sequence[Format]) -> Format:
    for format in among:
        if format.name == name:
            return format
    hint = suggestion(name, (format.name for format in among))
    raise UsageError(f"There is no format called {name}.{hint} `perfdb formats` lists them.")


def claimants(document: Document, among: Sequence[Format]) -> list[Format]:
    """The formats that recognise the document, its owner first."""
    return [format for format in among if format.recognise(document)]
