"""The theme and the braille setting, kept from one start of the dashboard to the next."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from perfdb.folders import user_folder


@dataclass(slots=True)
class Preferences:
    """What the keys `t` and `T` chose."""

    dark: bool = True
    braille: bool = True

    @classmethod
    def load(cls) -> "Preferences":
        """Read the user's file. One that is missing or damaged gives the defaults."""
        with suppress(OSError, ValueError, AttributeError, RuntimeError):
            stored = json.loads(_file().read_text())
            return cls(stored.get("dark") is not False, stored.get("braille") is not False)
        return cls()

    def save(self) -> None:
        """Write the user's file. If that fails, the choice holds until the dashboard closes."""
        with suppress(OSError, RuntimeError):
            _file().parent.mkdir(parents=True, exist_ok=True)
            _file().write_text(json.dumps(asdict(self)) + "\n")


def _file() -> Path:
    return user_folder("config") / "dashboard.json"
