"""Opening and closing."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self, TypeVar, cast

from perfdb.errors import UsageError
from perfdb.project import Project
from perfdb.store.engines.location import locate
from perfdb.store.store import Store

Item = TypeVar("Item")
AnyPath = str | os.PathLike[str]
Names = str | Iterable[str]
"""One name, several with commas, or a list of them."""


def names(given: Names) -> tuple[str, ...]:
    """The names in a `Names` argument."""
    parts = given.split(",") if isinstance(given, str) else given
    return tuple(filter(None, map(str.strip, parts)))


def flattened(given: Iterable[Item | Iterable[Item]]) -> list[Item]:
    """Arguments that are each one path or launch, or a list of them, as `glob` and `model_launches` give."""
    several = (item if isinstance(item, Iterable) and not isinstance(item, str) else [item] for item in given)
    return [cast(Item, one) for some in several for one in some]


def mapping(name: str, given: Mapping[str, Item] | None) -> Mapping[str, Item]:
    """An argument that maps names to values. Whatever has `items`, such as a pandas Series, will do."""
    if given is None:
        return {}
    if not hasattr(given, "items") or not all(isinstance(key, str) for key, _ in given.items()):
        raise UsageError(f'{name} is {given!r:.60}; give a mapping, as in {name}={{"NAME": VALUE}}.')
    return dict(given.items())


class DatabaseBase:
    """What every group of methods shares: the open project."""

    def __init__(self, path_or_url: AnyPath | None = None, *, folder: AnyPath | None = None) -> None:
        try:
            start = Path(folder or "").absolute()
        except FileNotFoundError:
            raise UsageError("The working folder no longer exists. Change to one that does.") from None
        self._project = Project(Store(locate(path_or_url, start)), start)

    @property
    def name(self) -> str:
        """Its path or URL, with no password."""
        return self._project.store.name

    def close(self) -> None:
        """Release its connections."""
        self._project.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
