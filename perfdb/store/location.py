"""Which database a command means."""

import os
from pathlib import Path

FOLDER = ".perfdb"


def locate(given: str | os.PathLike[str] | None, start: Path) -> str:
    """The one given, else $PERFDB_DB, else the nearest `.perfdb/perf.db` upward, else where a new one belongs."""
    if named := os.fspath(given or "") or os.environ.get("PERFDB_DB"):
        return named if "://" in named else str(start / os.path.expanduser(named))  # noqa: PTH111 (never raises)
    folders = [start, *start.parents]
    home = next((folder for folder in folders if (folder / FOLDER / "perf.db").is_file()), None)
    home = home or next((folder for folder in folders if (folder / ".git").exists()), start)
    return str(home / FOLDER / "perf.db")
