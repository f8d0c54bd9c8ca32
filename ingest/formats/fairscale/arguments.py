"""The `Namespace(...)` that a script prints first."""

import re
from collections.abc import Mapping

BACKEND = "fairscale"

_ARGUMENT = re.compile(r"[( ](\w{1,60})=('[^']{0,200}'|<[^>]{0,200}>|[^,()\[\s]{1,200})(?=[,)])")
_PRIVATE = ("host", "debug")


def read_arguments(line: str) -> dict[str, str]:
    """Each argument that has a plain value, as text."""
    found = _ARGUMENT.findall(line.partition("Namespace")[2])
    return {name: value.strip("'") for name, value in found if name not in _PRIVATE and value[0] != "<"}


def count(arguments: Mapping[str, str], name: str) -> int | None:
    value = arguments.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else None
