"""Temporary git worktrees, one for each revision to measure.

They lie outside the checkout, since many tools look for code in the folders above their own.
"""

import fcntl
import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.folders import user_folder
from perfdb.git import GitError
from perfdb.runners.launch.checkout import Revision, changed_files, git, listed, revision_of, untracked_files

_REGISTER = "worktrees.jsonl"
"""Lists a launch's worktrees, and is locked while that launch lives."""
_LENT = "lent"
"""Marks worktrees that a scheduler's jobs run in. They stay until those are collected."""
_MOST_COPIED_BYTES = 2**26
_MOST_COPIED_FILES = 2000


class Trees:
    """The worktrees of one launch. Those that a killed launch left are removed by the next."""

    def __init__(self, root: Path, outputs: Sequence[str] = ()) -> None:
        self._root, self._outputs = root, outputs
        parent = user_folder("cache") / "trees"
        parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(parent)
        self.home = Path(tempfile.mkdtemp(prefix="", dir=parent)).resolve()
        self._register = (self.home / _REGISTER).open("a")
        fcntl.flock(self._register, fcntl.LOCK_EX)
        self._made = 0

    def make(self, revision: Revision) -> Path:
        """Check a revision out. A dirty one is a copy of the working tree, with untracked but not ignored files."""
        self._made += 1
        # Paths of one length, since even the size of the environment can move a timing.
        tree = self.home / f"{self._made:04}" / (self._root.name or "tree")
        self._add(self._root, revision.commit.name, tree, as_it_is=bool(revision.dirty))
        if revision.dirty and revision_of(self._root, self._outputs) != revision:
            raise UsageError("The working tree changed while it was being copied. Run the command again.")
        return tree

    def remove(self, tree: Path) -> None:
        """Delete one worktree."""
        _remove(self.home, tree.parent)

    def close(self, *, lend: bool = False) -> None:
        """Delete the worktrees, or with `lend` leave them for a scheduler's jobs."""
        if lend:
            (self.home / _LENT).touch()
        else:
            _remove(self.home, self.home)
        self._register.close()

    def _add(self, repository: Path, commit: str, tree: Path, *, as_it_is: bool) -> None:
        self._register.write(json.dumps([str(repository), str(tree)]) + "\n")
        self._register.flush()
        git(repository, "worktree", "add", "--quiet", "--detach", str(tree), commit)
        submodules = {
            entry.partition("\t")[2]: entry.split()[1]
            for entry in listed(repository if as_it_is else tree, "ls-files", "--stage")
            if entry.startswith("160000")
        }
        for path, pinned in submodules.items():
            # One that the checkout has not initialised stays empty, as it is there. Nothing is fetched.
            if (repository / path / ".git").exists():
                self._add(repository / path, "HEAD" if as_it_is else pinned, tree / path, as_it_is=as_it_is)
        if as_it_is:
            for path in {*changed_files(repository), *untracked_files(repository)} - submodules.keys():
                carry(repository / path, tree / path)


def remove_lent(home: Path) -> None:
    """Delete worktrees that were lent to a scheduler's jobs."""
    if (home / _LENT).exists():
        _remove(home, home)


def carry(source: Path, target: Path) -> None:
    """Replace the target with a copy of the source, since Python follows a link back. Only bulky data is linked."""
    if target.is_dir() and not target.is_symlink():
        shutil.rmtree(target)
    elif os.path.lexists(target):
        target.unlink()
    if not os.path.lexists(source):
        return
    if target.parent.is_file():
        target.parent.unlink()
    target.parent.mkdir(parents=True, exist_ok=True)
    if not source.is_symlink() and _is_bulky(source):
        target.symlink_to(source)
    elif source.is_dir() and not source.is_symlink():
        shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns("__pycache__", ".git"))
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _is_bulky(path: Path) -> bool:
    files = list(islice(path.rglob("*"), _MOST_COPIED_FILES + 1)) if path.is_dir() else [path]
    return len(files) > _MOST_COPIED_FILES or sum(file.lstat().st_size for file in files) > _MOST_COPIED_BYTES


def _remove_abandoned(parent: Path) -> None:
    for register in parent.glob(f"*/{_REGISTER}"):
        # An empty register may be one that is about to be locked.
        with suppress(OSError), register.open("r+") as stream:
            if register.stat().st_size and not register.with_name(_LENT).exists():
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(register.parent.resolve(), register.parent.resolve())


def _remove(home: Path, folder: Path) -> None:
    """Each worktree is removed by name: `git worktree prune` would also forget the user's own on an absent disk."""
    made = [(repository, tree) for repository, tree in _registered(home) if tree.is_relative_to(folder)]
    _delete(folder)
    for repository, tree in reversed(made):
        with suppress(GitError):
            git(repository, "worktree", "remove", "--force", "--force", str(tree))


def _registered(home: Path) -> Iterable[tuple[Path, Path]]:
    with suppress(OSError, ValueError):
        for line in (home / _REGISTER).read_text().splitlines():
            repository, tree = json.loads(line)
            yield Path(repository), Path(tree)


def _delete(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # Some builds leave folders read-only.
    for parent, names, _ in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)
