"""Fields of JSON that another tool wrote, any of which may be missing or of another type."""

from typing import Any


def object_in(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def list_in(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def objects_in(value: object) -> list[dict[str, Any]]:
    return [item for item in list_in(value) if isinstance(item, dict)]


def text_in(value: object) -> str:
    """A string, number or boolean as text; empty for anything else."""
    return str(value).strip() if isinstance(value, str | int | float) else ""
