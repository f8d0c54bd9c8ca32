"""JSON, read within limits and with errors that name the line."""

import json
from typing import Any

import orjson

from perfdb.errors import ReadError
from perfdb.ingest.files import limits
from perfdb.safety.bounded_yaml import NESTING, TOO_DEEP


def load_json(text: str, line: int | None = None) -> Any:
    """Parses JSON, with bare NaN and Infinity too. Give `line` if the text is one line of a file."""
    if len(text) > limits.JSON_VALUES and sum(map(text.count, ",[{")) > limits.JSON_VALUES:
        raise ReadError(f"it holds more than the limit of {limits.JSON_VALUES:,} values for JSON.", line)
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise ReadError(TOO_DEEP, line) from None
    except json.JSONDecodeError as error:
        cut = error.pos >= len(text.rstrip()) - 1 or error.msg.startswith("Unterminated")
        advice = "The file may be cut off: ingest it again when it is whole." if cut else "Mend it and ingest again."
        raise ReadError(f"not valid JSON ({error.msg.lower()}). {advice}", line or error.lineno) from None
    except ValueError:
        raise ReadError("a number has thousands of digits. Mend it and ingest again.", line) from None


def check_nesting(value: Any, line: int | None = None) -> None:
    """Raises ReadError if the value nests too deeply to be walked safely."""
    level = [value]
    for _ in range(NESTING + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return
    raise ReadError(TOO_DEEP, line)
