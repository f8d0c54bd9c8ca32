"""Keeps people's names, e-mail addresses and credentials out of the free text that a run stores."""

import re
from collections.abc import Mapping

from perfdb.ingest.structured.json_fields import text_in
from perfdb.safety.credentials import is_credential

_ADDRESS = re.compile(r" ?<?(?<![\w.+-])[\w.+\[\]-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[A-Za-z]{2,}\b>?")
_PERSONAL = re.compile(r"author|user|mail|owner", re.IGNORECASE)


def subject_of(message: str) -> str:
    """The first line of a commit message, without e-mail addresses."""
    return _ADDRESS.sub("", message.partition("\n")[0][:1000]).strip()


def notes_in(fields: Mapping[str, object]) -> dict[str, str]:
    """The fields that may go into a run's env: plain values that name no person and hold no credential."""
    notes = {key: text_in(value) for key, value in fields.items() if not _PERSONAL.search(key)}
    return {
        key: text
        for key, text in notes.items()
        if text and not is_credential(key, text) and not _ADDRESS.search(text[:4000])
    }
