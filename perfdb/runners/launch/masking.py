"""Keeps the credentials of a launch out of all that is shown or written down. Only its process gets the real ones."""

import json
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from perfdb.errors import UsageError
from perfdb.runners.launch.variables import environment_with
from perfdb.safety.credentials import masked, masked_bytes

_SHORTEST_SECRET = 8
"""A shorter value may well turn up in a log by chance, as part of a figure."""
_COMMAND_FIELDS = ("argv", "words", "arguments", "setup", "preparation", "variables")
"""The fields of a launch or a job that hold what the user typed."""
_REFERENCE = re.compile(r"\$\{perfdb-masked:([^}]+)\}")


class MissingCredentialError(UsageError):
    """A saved launch needs a credential that is not in the environment."""


class Masker:
    """Masks credentials. It also knows those in the given variables and words, which may turn up with no name."""

    def __init__(self, environment: Mapping[str, str], words: Sequence[str] = ()) -> None:
        texts = [*(f"{name}={value}" for name, value in environment.items()), " ".join(words)]
        found = {text[slice(*stars.span())] for text in texts for stars in re.finditer(r"\*+", masked(text))}
        self._known = sorted((one for one in found if len(one) >= _SHORTEST_SECRET), key=len, reverse=True)

    def text(self, text: str) -> str:
        """The text with each character of a credential replaced by `*`."""
        for secret in self._known:
            text = text.replace(secret, "*" * len(secret))
        return masked(text)

    def words(self, words: Sequence[str]) -> list[str]:
        """The same for a command. It is masked in one piece, since a value is known by the option before it."""
        characters = iter(self.text(" ".join(words)))
        return ["".join(islice(characters, len(word) + 1))[: len(word)] for word in words]

    def lines(self, data: bytes) -> bytes:
        """The same for whole lines of a process's output."""
        for secret in map(os.fsencode, self._known):
            data = data.replace(secret, b"*" * len(secret))
        return masked_bytes(data)


def shown_words(words: Sequence[str], variables: Mapping[str, str | None] | None = None) -> str:
    """A command as it may be shown or logged, quoted for a shell."""
    return shlex.join(Masker(environment_with(variables or {})).words(words))


def sealed(fields: Any) -> tuple[Any, dict[str, str]]:
    """The JSON fields of launches or jobs, made safe to save; and the variables that `unsealed` needs to restore them.

    Each credential becomes a reference to a variable: the user's own that holds it, else a new one.
    """
    masker, needed = Masker(os.environ), dict[str, str]()
    holders = {value: name for name, value in os.environ.items()}

    def with_references(text: str, hidden: str) -> str:
        for stars in reversed(list(re.finditer(r"\*+", hidden))):
            if (secret := text[slice(*stars.span())]).strip("*"):
                name = holders.setdefault(secret, f"PERFDB_MASKED_{os.urandom(6).hex()}")
                needed[name] = secret
                text = f"{text[: stars.start()]}${{perfdb-masked:{name}}}{text[stars.end() :]}"
        return text

    def seal_typed(value: Any) -> Any:
        if isinstance(value, str):
            return with_references(value, masker.text(value))
        if isinstance(value, dict):
            hidden = {name: masker.text(f"{name}={text}")[len(name) + 1 :] for name, text in value.items()}
            return {name: text and with_references(text, hidden[name]) for name, text in value.items()}
        is_command = isinstance(value, list | tuple)
        return list(map(with_references, value, masker.words(value))) if is_command else value

    def seal(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: seal_typed(inner) if key in _COMMAND_FIELDS else seal(inner) for key, inner in value.items()}
        return list(map(seal, value)) if isinstance(value, list) else value

    return seal(fields), needed


def unsealed(fields: Any) -> Any:
    """The inverse of `sealed`. It raises if a variable is unset, so that no masked command is ever run."""

    def value_of(reference: re.Match[str]) -> str:
        if reference[1] not in os.environ:
            raise MissingCredentialError(f"The command needs a credential from {reference[1]}, which is not set.")
        return json.dumps(os.environ[reference[1]])[1:-1]

    return json.loads(_REFERENCE.sub(value_of, json.dumps(fields)))
