"""The choices of look that outlive a session."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(slots=True)
class Preferences:
    dark: bool = True
    braille: bool = True

    @classmethod
    def load(cls) -> "Preferences":
        """A file that is missing or damaged gives the defaults."""
        with suppress(OSError, ValueError, AttributeError, RuntimeError):
            stored = json.loads(_file().read_text())
            return cls(stored.get("dark") is not False, stored.get("braille") is not False)
        return cls()

    def save(self) -> None:
        """In a home that cannot be written, the choice holds until the dashboard closes."""
        with suppress(OSError, RuntimeError):
            _file().parent.mkdir(parents=True, exist_ok=True)
            _file().write_text(json.dumps(asdict(self)) + "\n")


def _file() -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (folder if folder.is_absolute() else Path.home() / ".config") / "perfdb" / "dashboard.json"
