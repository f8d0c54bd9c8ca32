"""The `breaks` section: commits at which a benchmark began to measure other work."""

from typing import NamedTuple

from perfdb.safety.text import plain
from perfdb.settings.file import Setting

_KEYS = ("commit", "where", "reason")


class Break(NamedTuple):
    """A commit from which the series that match `where` measure other work, so a step there is no regression."""

    commit: str
    """The first commit of the new work."""
    where: str
    reason: str


def listed_breaks(settings: Setting) -> list[Break]:
    """Read and check the `breaks` section."""
    return [_break(entry.only(_KEYS)) for entry in settings["breaks"].entries()]


def _break(entry: Setting) -> Break:
    commit, where, reason = (plain(entry[key].text()).strip() for key in _KEYS)
    if not (commit and where and reason):
        entry.refuse("a break needs all three, as in {commit: v1.2, where: bert, reason: Longer inputs}.")
    entry["where"].as_filter()
    return Break(commit, where, reason)
