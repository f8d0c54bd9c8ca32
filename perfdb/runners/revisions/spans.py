"""The revisions that `--commit` names."""

from collections.abc import Sequence
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.git import DIRTY, Repository, short_name
from perfdb.records import Commit
from perfdb.runners.launch.checkout import Revision, revision_of


def ends_of(repository: Repository, root: Path, span: str, outputs: Sequence[str]) -> tuple[Revision, Revision]:
    """The base and head of `A..B`, of `A...B` (from the merge base), or of `A` against the working tree."""
    current = revision_of(root, outputs)
    if current is None:
        raise UsageError(f"--commit needs a git repository with commits, and {repository.folder} is not in one.")
    first, dots, last = span.partition("..." if "..." in span else "..")
    base = _commit(repository, first or "HEAD")
    if not dots:
        return Revision(base), current
    head = _commit(repository, last or "HEAD")
    if dots == "...":
        fork = repository.merge_base(base.name, head.name)
        if fork is None:
            raise UsageError(f"{span}: they have no common ancestor here.{_shallow_advice(repository)}")
        base = _commit(repository, fork)
    if base.name == head.name:
        raise UsageError(f"{span}: both ends are {short_name(base)}. To measure uncommitted changes: --commit HEAD")
    return Revision(base), Revision(head)


def line_between(repository: Repository, base: Revision, head: Revision) -> list[Revision]:
    """Every revision from base to head, following first parents wherever they lead to the base."""
    listing = repository.output("rev-list", "--ancestry-path", f"{base.commit.name}..{head.commit.name}", "--")
    between = {*(listing or "").split(), base.commit.name}
    if head.commit.name not in between:
        advice = _shallow_advice(repository) or " Put the older one first, or use A...B for their merge base."
        raise UsageError(f"{base.name} is not an ancestor of {short_name(head.commit)}.{advice}")
    line = [head, Revision(head.commit)] if head.dirty else [head]
    while line[-1].commit.name != base.commit.name:
        parent = next(parent for parent in line[-1].commit.parents if parent in between)
        line.append(Revision(_commit(repository, parent)))
    return [base, *reversed(line[:-1])]


def span_of(base: Revision, head: Revision) -> str:
    """The two revisions as `compare --commit` takes them."""
    return f"{base.commit.name}..{head.commit.name}{DIRTY if head.dirty else ''}"


def _commit(repository: Repository, name: str) -> Commit:
    if commit := repository.resolve(name):
        return commit
    raise UsageError(f"git knows no commit {name}.{_shallow_advice(repository) or ' Check its spelling, or fetch it.'}")


def _shallow_advice(repository: Repository) -> str:
    shallow = repository.output("rev-parse", "--is-shallow-repository") == "true"
    return " This clone is shallow: run git fetch --unshallow." if shallow else ""
