"""Command lines: splitting one that a file gives, and writing the one that repeats a launch."""

import shlex
from collections.abc import Mapping

from perfdb.errors import UsageError


def split_words(text: str, what: str) -> list[str]:
    """Split as a shell would. `what` names the text in the error."""
    try:
        return shlex.split(text)
    except ValueError as error:
        raise UsageError(f"{what} cannot be split into words ({str(error).lower()}).") from None


def option_words(options: Mapping[str, object]) -> list[str]:
    """Spell options by their flags. True is a switch, a list repeats its flag, and what is empty is left out."""
    words = []
    for flag, given in options.items():
        for value in filter(None, given if isinstance(given, list) else [given]):
            words += [flag] if value is True else [flag, str(value)]
    return words
