"""The `Namespace(...)` that a script prints first."""

import re
from collections.abc import Mapping

from perfdb.ingest.formats.stated_settings import other_settings
from perfdb.ingest.text.arguments import keywords_of

BACKEND = "fairscale"


def read_arguments(line: str) -> dict[str, str]:
    """Each argument that has a plain value, as text."""
    found = keywords_of(line.partition("Namespace")[2])
    return other_settings({name: value for name, value in found.items() if value[:1] not in "<["}, less=("host",))


def count(arguments: Mapping[str, str], name: str) -> int | None:
    """An argument as a whole number; None if it is absent or anything else."""
    value = arguments.get(name, "")
    return int(value) if re.fullmatch(r"[0-9]{1,12}", value) else None
