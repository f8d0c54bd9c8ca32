"""The `commits` section: the order of commits, for a project that has no git repository."""

from perfdb.records import Commit
from perfdb.safety.text import plain
from perfdb.settings.file import Setting
from perfdb.terms.times import parse_time


def listed_commits(settings: Setting) -> list[Commit]:
    """Read the `commits` section, which lists the oldest first."""
    return [_commit(entry) for entry in settings["commits"].entries()]


def _commit(entry: Setting) -> Commit:
    if not isinstance(entry.value, dict):
        return Commit(plain(entry.text()))
    entry.only(("name", "subject", "time"))
    if not entry["name"]:
        entry.refuse("a commit needs a name.")
    try:
        time = parse_time(entry["time"].text()) if entry["time"] else None
    except ValueError as error:
        entry["time"].refuse(f"{error}.")
    return Commit(plain(entry["name"].text()), time, plain(entry["subject"].text()))
