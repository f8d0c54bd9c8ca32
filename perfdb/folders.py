"""Where perfdb keeps a user's own files, outside any project."""

from pathlib import Path
from typing import Literal


def user_folder(kind: Literal["cache", "config", "state"]) -> Path:
    """perfdb's folder under `$XDG_CACHE_HOME` or its like, on macOS too. Raises RuntimeError if there is no home."""
    from platformdirs.unix import Unix  # Most commands need no such folder, and start faster without this import.

    return Path(getattr(Unix("perfdb"), f"user_{kind}_dir"))
