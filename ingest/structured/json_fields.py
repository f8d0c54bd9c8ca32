"""Fields of JSON that another tool wrote, any of which may be missing or of another type."""

from typing import Any

from perfdb.errors import ReadError
from perfdb.ingest.structured.load import load_json
from perfdb.ingest.text.numbers import number_or_none


def object_in(value: object, *keys: str) -> dict[str, Any]:
    """The mapping under these keys; empty where there is anything else."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def list_in(value: object) -> list[Any]:
    """The value if it is a list; otherwise an empty one."""
    return value if isinstance(value, list) else []


def objects_in(value: object) -> list[dict[str, Any]]:
    """The mappings in a list."""
    return [item for item in list_in(value) if isinstance(item, dict)]


def numbers_in(value: object) -> list[float]:
    """The numbers in a list."""
    return [number for number in map(number_or_none, list_in(value)) if number is not None]


def text_in(value: object) -> str:
    """A string, number or boolean as text; empty for anything else."""
    return str(value).strip() if isinstance(value, str | int | float) else ""


def json_object(text: str | None) -> dict[str, Any]:
    """The object in a text such as a side file's. Empty if it is absent or broken: that is told when it is ingested."""
    try:
        return object_in(load_json(text)) if text else {}
    except ReadError:
        return {}
