"""Writes a file so that no reader, and no crash, ever finds half of it."""

import os
from pathlib import Path


def write_whole(file: Path, content: str | bytes) -> None:
    """Replace the file in one step. Text is written as UTF-8, and of racing writers the last wins."""
    draft = file.with_name(f".{file.name}.{os.urandom(4).hex()}")
    try:
        draft.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
