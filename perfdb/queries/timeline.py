"""The stored commits, in the order of one line of history."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from heapq import merge
from itertools import accumulate

from perfdb.analysis import order
from perfdb.errors import UsageError
from perfdb.git import HASH, same_commit, short_name
from perfdb.project import Project
from perfdb.store.reader import Reader
from perfdb.stored import StoredCommit


@dataclass(frozen=True)
class Timeline:
    commits: Mapping[int, StoredCommit]
    """Every stored commit, on the line or not."""
    line: Sequence[int]
    """Ids, oldest first."""
    position: Mapping[int, int]
    ref: str | None
    """The git ref whose first parents it follows, if git knows any of the commits."""
    placed: set[str]

    def is_ordered(self, commit_ids: Iterable[int]) -> bool:
        return order.is_known([self.commits[id] for id in commit_ids], self.placed)


def timeline(project: Project, reader: Reader, ref: str | None = None) -> Timeline:
    ref = ref or project.settings["ref"].text() or None
    name = ref or project.repository.main_branch()
    tip = project.repository.resolve(name)
    if ref and tip is None:
        raise UsageError(f"git does not know the ref {ref}. In a CI clone, fetch it first: git fetch origin {ref}")
    tip_hash = tip.name if tip else None
    return project.remembered(reader, ("timeline", name, tip_hash), lambda: _build(project, reader, name, tip_hash))


def find_commit(project: Project, commits: Mapping[int, StoredCommit], name: str) -> StoredCommit | None:
    """The stored commit for a stored label, anything that git resolves, or a unique prefix."""
    for stored in commits.values():
        if stored.commit.name == name:
            return stored
    if resolved := project.repository.resolve(name):
        found = [stored for stored in commits.values() if same_commit(stored.commit.name, resolved.name)]
        return max(found, key=lambda stored: len(stored.commit.name), default=None)
    found = [stored for stored in commits.values() if stored.commit.tag == name] or [
        stored
        for stored in commits.values()
        if stored.commit.name.startswith(name) or same_commit(stored.commit.name, name)
    ]
    if len(found) > 1:
        some = ", ".join(sorted(stored.commit.name[:12] for stored in found)[:6])
        raise UsageError(f"{name} is the start of {len(found)} commits: {some}. Give more of it.")
    return found[0] if found else None


def unknown_commit(history: Timeline, name: str) -> UsageError:
    if not history.commits:
        return UsageError(
            f"No results for commit {name}: no stored run has a commit. "
            "Set one with `perfdb ingest PATH --commit NAME`, or compare two logs directly: perfdb compare OLD NEW"
        )
    newest = [short_name(history.commits[id].commit) for id in reversed(history.line or list(history.commits))]
    near = dict.fromkeys([*get_close_matches(name, newest[:2000], n=3), *newest[:5]])
    return UsageError(f"No results for commit {name}. The nearest known ones: {', '.join(near)}.")


def _build(project: Project, reader: Reader, ref: str, tip: str | None) -> Timeline:
    commits = project.remembered(reader, "commits", reader.commits)
    by_name = {stored.commit.name: stored for stored in commits.values()}
    hashes = project.repository.first_parents(tip) if tip and any(map(HASH.fullmatch, by_name)) else []
    # A shallow clone's line goes on through the parents that were stored.
    seen = set(hashes)
    while (
        hashes and (known := by_name.get(hashes[-1])) and (parents := known.commit.parents) and parents[0] not in seen
    ):
        hashes.append(parents[0])
        seen.add(parents[0])
    on_line = [by_name.pop(name) for name in reversed(hashes) if name in by_name]
    others = [stored for stored in by_name.values() if not (hashes and _is_elsewhere(project, stored, on_line))]
    others = order.in_order(others, list(project.listed_commits))
    line = [stored.id for _, stored in merge(_timed(others), _timed(on_line), key=lambda pair: pair[0])]
    placed = {stored.commit.name for stored in on_line} | set(project.listed_commits)
    follows = ref if on_line or len(line) < len(commits) else None
    return Timeline(commits, line, {id: place for place, id in enumerate(line)}, follows, placed)


def _is_elsewhere(project: Project, stored: StoredCommit, on_line: Sequence[StoredCommit]) -> bool:
    """Whether a commit that is not on the line belongs to another branch, rather than to no repository at hand."""
    if not stored.commit.parents:
        return False
    if on_line and (stored.commit.time or 0) >= (on_line[0].commit.time or 0):
        return True
    return project.repository.resolve_label(stored.commit.name) is not None


def _timed(commits: Sequence[StoredCommit]) -> Iterable[tuple[float, StoredCommit]]:
    """With times that never fall, so that merging two orders disturbs neither."""
    return zip(accumulate((order.when(stored) or 0 for stored in commits), max), commits, strict=True)
