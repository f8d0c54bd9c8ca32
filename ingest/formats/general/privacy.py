"""What of a file's free text may be stored: no addresses and no secrets."""

import re
from collections.abc import Mapping

from perfdb.ingest.structured.json_fields import text_in

_ADDRESS = re.compile(r" ?<?(?<![\w.+-])[\w.+\[\]-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[A-Za-z]{2,}\b>?")
_PRIVATE = re.compile(r"token(?!s|i)|secret|passw|credential|[_-]key$|apikey|auth|user|mail|owner", re.IGNORECASE)


def subject_of(message: str) -> str:
    return _ADDRESS.sub("", message.partition("\n")[0][:1000]).strip()


def notes_in(fields: Mapping[str, object]) -> dict[str, str]:
    """The plain values among a user's own keys, for a run's env."""
    notes = {key: text_in(value) for key, value in fields.items() if not _PRIVATE.search(key)}
    return {key: text for key, text in notes.items() if text and not _ADDRESS.search(text[:4000])}
