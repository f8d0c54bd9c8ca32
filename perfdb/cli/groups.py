"""Lets a command take several options as one parameter, so that what commands share is written once."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from typing import Any

_LISTED_LAST = {"where": 1, "db": 2}
"""In --help, the options that nearly every command has come after its own."""


class From:
    """In `Annotated[T, From(make)]`: the parameters of `make` are options, and the command gets what it returns.

    `without` names options that this command lacks, and `defaults` those whose default is another here.
    A context manager, such as a database, is open for as long as the command runs.
    """

    def __init__(self, make: Callable[..., object], *, without: Collection[str] = (), **defaults: object) -> None:
        self.make, self.without, self.defaults = make, without, defaults


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer needs it: with a parameter for each option of its groups."""

    @functools.wraps(command)
    def call(**values: Any) -> None:
        with ExitStack() as stack:
            _call(command, values, stack)

    options = sorted(_options(command), key=lambda option: _LISTED_LAST.get(option.name, 0))
    call.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
    call.__annotations__ = {option.name: option.annotation for option in options}
    return call


def _parameters(function: Callable[..., object]) -> Iterator[tuple[inspect.Parameter, From | None]]:
    for parameter in inspect.signature(function, eval_str=True).parameters.values():
        marks = getattr(parameter.annotation, "__metadata__", ())
        yield parameter, next((mark for mark in marks if isinstance(mark, From)), None)


def _options(function: Callable[..., object]) -> Iterator[inspect.Parameter]:
    for parameter, group in _parameters(function):
        if group is None:
            yield parameter.replace(kind=parameter.KEYWORD_ONLY)
            continue
        for option in _options(group.make):
            if option.name not in group.without:
                yield option.replace(default=group.defaults.get(option.name, option.default))


def _call(function: Callable[..., object], values: Mapping[str, Any], stack: ExitStack) -> object:
    arguments = {}
    for parameter, group in _parameters(function):
        if group:
            made = _call(group.make, values, stack)
            arguments[parameter.name] = stack.enter_context(made) if isinstance(made, AbstractContextManager) else made
        elif parameter.name in values:
            arguments[parameter.name] = values[parameter.name]
    return function(**arguments)
