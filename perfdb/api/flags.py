"""What the caller of `ingest`, `add` or `record` says of the runs: their commit, hardware, names and params."""

import shlex
from collections.abc import Mapping, Sequence

from perfdb.api.base import mapping
from perfdb.git import UNKNOWN_CHANGES, check_is_one_commit, without_dirty
from perfdb.ingest.context.precedence import Flags
from perfdb.project import Project
from perfdb.records import Notice, Param
from perfdb.runners.launch.checkout import uncommitted_changes
from perfdb.safety.text import plain
from perfdb.settings.context import ENV
from perfdb.settings.run import benchmark_outputs
from perfdb.terms.hardware import device_name
from perfdb.terms.params import given_params


def given_flags(
    project: Project,
    commit: str | None = None,
    hardware: str | None = None,
    benchmark: str | None = None,
    backend: str | None = None,
    params: Mapping[str, Param] | None = None,
    env: Mapping[str, object] | None = None,
    *,
    force: bool = False,
    results: Sequence[str] = (),
) -> Flags:
    """The context that the caller gives, normalised. A param called `env.NAME` is a key of env, as in an export.

    `results` are the paths being ingested. A tracked file among them is an output, and no change to the code.
    """
    name, is_dirty = without_dirty(_text(commit))
    known = check_is_one_commit(project.typed_commit(name)) if name else None
    dirty, since = None, None
    if known and (head := project.repository.resolve("HEAD")) and head.name == known.name:
        dirty, since = uncommitted_changes(project.folder, benchmark_outputs(project.settings), results)
    if is_dirty:
        dirty, since = dirty or UNKNOWN_CHANGES, None

    given = dict(mapping("params", params))
    facts = {key.removeprefix(ENV): given.pop(key) for key in list(given) if key.startswith(ENV)}
    texts = {plain(key): text for key, value in {**facts, **mapping("env", env)}.items() if (text := plain(str(value)))}
    names = device_name(_text(hardware)) or None, _text(benchmark) or None, _text(backend) or None
    return Flags(known, *names, given_params(given), force, texts, dirty, since)


def commit_warnings(project: Project, typed: str, flags: Flags) -> list[Notice]:
    """Say so where the runs will not join the commit's history: they are dirty, or git does not know it."""
    commit = flags.commit
    if flags.dirty_since is not None:
        message = (
            f"tracked files differ from it, so results written since they changed are stored as {typed}-dirty. "
            "If benchmarks write those files, list them under run.outputs in perfdb.yaml."
        )
    elif commit and commit.time is None and project.repository.exists and commit.name not in project.listed_commits:
        mend = f"perfdb edit --where commit={shlex.quote(typed)} --set commit=NAME"
        message = f"git does not know it, so it is a label with no place in the history. If it is a slip: {mend}"
    else:
        return []
    return [Notice(f"--commit {typed}", message)]


def _text(given: str | None) -> str:
    return plain(str(given or "")).strip()
