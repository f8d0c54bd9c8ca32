"""The trees that launches run in: made when first needed, with what they lack carried over from the checkout."""

import filecmp
import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from perfdb.git import GitError
from perfdb.runners.launch.checkout import Revision, listed, tracked_links, untracked_files
from perfdb.runners.launch.launch import Launch
from perfdb.runners.revisions.relocation import Relocation
from perfdb.runners.revisions.trees import Trees, carry

_SHELL_SCRIPTS = (".sh", ".bash")
_SCRIPTS = (".py", *_SHELL_SCRIPTS, ".pl", ".rb", ".jl", ".lua", ".R")
_MOST_FILES = 2000
_MOST_HASHED_BYTES = 2**18


class Places:
    """Gives each revision a temporary tree, and moves launches into it."""

    def __init__(self, root: Path, outputs: Sequence[str], warn: Callable[[str], None]) -> None:
        self._root, self._outputs, self._warn = root, outputs, warn
        self._trees: Trees | None = None
        self._made: dict[Revision, Relocation] = {}
        self._lent: dict[Revision, Relocation] = {}
        self._carried: set[tuple[Revision, Path]] = set()

    def has(self, revision: Revision) -> bool:
        """Whether the revision's tree has been made."""
        return revision in self._made

    def relocated(self, launch: Launch, revision: Revision) -> Launch:
        """The launch as it runs in the revision's tree. Raises GitError if that tree cannot be made."""
        if revision not in self._made:
            self._trees = self._trees or Trees(self._root, self._outputs)
            made = self._made[revision] = Relocation(self._root, self._trees.make(revision))
            for link in tracked_links(made.tree):
                made.redirect(link)
        relocation = self._made[revision]
        for inner in (*(Path(path).relative_to(self._root) for path in launch.carry), *self._scripts(launch, revision)):
            if (revision, inner) not in self._carried:
                self._carried.add((revision, inner))
                self._carry(inner, relocation)
        moved = relocation.applied_to(launch)
        Path(moved.folder).mkdir(parents=True, exist_ok=True)
        self._warn_of_todays_code(launch, moved, revision)
        return moved

    def advice(self, launch: Launch, revision: Revision) -> str | None:
        """For a run that failed, a hint if its command names a file that the checkout has and the tree lacks."""
        relocation = (self._lent | self._made).get(revision)
        lacking = relocation.left_behind(launch) if relocation else []
        if not lacking:
            return None
        path = os.path.relpath(self._root / lacking[0], launch.folder)
        return f"{path} is not in the tree of {revision.name}. Build it with --setup, or add --carry {path}."

    def unversioned(self, launch: Launch) -> list[tuple[str, int, int]]:
        """The size and time of what shapes its runs but is in no commit: carried files, and scripts from elsewhere."""
        scripts = [path for path in launch.named_paths() if path.suffix in _SCRIPTS and not self._is_tracked(path)]
        carried = [file for path in launch.carry for file in _within(Path(path))]
        files = [file for file in (*scripts, *carried) if file.is_file() and "__pycache__" not in file.parts]
        return sorted((str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files)

    def uncommitted(self, launch: Launch) -> tuple[str, str]:
        """The names of those same files and a hash of their content, which show when two runs had different ones."""
        files, digest = self.unversioned(launch), hashlib.sha256()
        for file, size, modified in files:
            with suppress(OSError):
                digest.update(Path(file).read_bytes() if size < _MOST_HASHED_BYTES else f"{size} {modified}".encode())
        names = [Path(path).name for path in launch.carry or (file for file, _, _ in files)]
        return ", ".join(names[:3]), digest.hexdigest()[:6]

    def release(self, revision: Revision) -> None:
        """Delete the revision's tree."""
        if self._trees and revision in self._made:
            self._trees.remove(self._made.pop(revision).tree)
            self._carried = {pair for pair in self._carried if pair[0] != revision}

    def lend(self) -> str | None:
        """Give up the trees, to whoever collects the jobs that run in them. Returns their home."""
        trees, self._trees, self._lent = self._trees, None, self._lent | self._made
        self._made, self._carried = {}, set()
        if trees is None:
            return None
        trees.close(lend=True)
        return str(trees.home)

    def close(self) -> None:
        """Delete all the trees."""
        if self._trees:
            self._trees.close()

    def _carry(self, inner: Path, relocation: Relocation) -> None:
        """What lies behind a link is the checkout's own, and is never touched."""
        copy = relocation.tree / inner
        if copy.parent.resolve().is_relative_to(relocation.tree):
            carry(self._root / inner, copy)
            for link in [copy] if copy.is_symlink() else filter(Path.is_symlink, _within(copy)):
                relocation.redirect(link)

    def _scripts(self, launch: Launch, revision: Revision) -> list[Path]:
        """A script that is not yet committed is the benchmark. Any other untracked file may be today's build."""
        lacking = self._made[revision].left_behind(launch)
        scripts = [inner for inner in lacking if inner.suffix in _SCRIPTS and str(inner) in self._untracked]
        for inner in scripts:
            self._warn(f"{inner} is not committed, so every commit is measured with today's copy of it.")
        return scripts

    def _warn_of_todays_code(self, launch: Launch, moved: Launch, revision: Revision) -> None:
        relocation = self._made[revision]
        for script in (path for path in moved.named_paths() if path.suffix in _SHELL_SCRIPTS and path.is_file()):
            with suppress(OSError):
                if escape := relocation.escape_in(script.read_text(errors="replace")):
                    self._warn(f"Every commit may be measured with today's code: {script.name} {escape}.")
        inner = relocation.inner_path(launch.spec) if launch.spec else None
        if inner and (own := relocation.tree / inner).is_file() and not filecmp.cmp(self._root / inner, own):
            self._warn(f"{inner} has changed, but every commit is run with today's commands and settings from it.")

    def _is_tracked(self, path: Path) -> bool:
        try:
            return bool(listed(self._root, "ls-files", "--recurse-submodules", "--", f":(literal){path}"))
        except GitError:
            return False

    @cached_property
    def _untracked(self) -> set[str]:
        return set(untracked_files(self._root))


def _within(path: Path) -> list[Path]:
    return [path, *islice(path.rglob("*"), _MOST_FILES)]
