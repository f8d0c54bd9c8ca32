"""Takes profiles: each in a process of its own, whose timings are never stored, and joined to a timed run."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.context.from_folder import Surroundings
from perfdb.ingest.context.precedence import Flags
from perfdb.ingest.files.find import Found, find_files
from perfdb.profiles import Profile
from perfdb.queries.compare.answer import Side
from perfdb.queries.why.paths import profile_of
from perfdb.queries.why.stored import Profiled
from perfdb.records import Run, Series
from perfdb.runners.launch.checkout import Revision, revision_of
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.past_launches import PastLaunches
from perfdb.runners.launch.variables import environment_with
from perfdb.runners.models import tracing
from perfdb.runners.revisions.relocation import IMPORTS
from perfdb.runners.session import Session
from perfdb.stored import run_number
from perfdb.writes.profiles import store_profile

_PYTHON = re.compile(r"\b(?:python[\d.]*|pytest|torchrun|accelerate)\b|\.py\b")
_NOTHING = (
    "{} gave no profile. perfdb profiles Python programs that run for a tenth of a second or more; "
    "any other must write its profile into the folder ${}."
)


def profile_outcomes(session: Session) -> None:
    """Profile each launch once at each revision at which it has just been measured."""
    latest = {(one.launch.digest(), one.revision): one for one in session.outcomes if one.runs and not one.failure}
    for outcome in latest.values():
        revision = outcome.revision if outcome.revision and session.has_tree(outcome.revision) else None
        take_profile(session, outcome.launch, revision, outcome.runs[0])


def profile_missing(session: Session, workload: Profiled) -> None:
    """Profile each side that has no profile, if this user launched both and their code can be had."""
    row, wanted = workload.row, []
    sides = (row.base, row.base_series or row.series, workload.base), (row.head, row.series, workload.head)
    for side, series, profiles in sides:
        if side and not profiles:
            if not (found := _repeatable(session, side, series)):
                return
            wanted.append(found)
    with session:
        session.prepare([launch for launch, _, _ in wanted])
        for launch, revision, run in wanted:
            take_profile(session, launch, revision, run)


def can_profile(launch: Launch) -> bool:
    """Whether a profile is likely to come of it, and so worth taking unasked."""
    return not launch.cluster and any(_PYTHON.search(word) for word in launch.argv)


def stored_profiles(session: Session, runs: Sequence[Run]) -> list[Profile]:
    """The profiles that these runs already have."""
    with session.project.store.reading() as reader:
        known = reader.profiles(reader.source_ids_of(run_number(run.id) for run in runs))
        return [reader.profile(one.id) for one in known if not one.is_removed]


def take_profile(session: Session, launch: Launch, revision: Revision | None, run: Run) -> list[Profile]:
    """Run the launch under a profiler, and store what that gives with the run. A failure is only a warning."""
    if not session.build(launch, revision):
        return []
    job = session.job(launch, revision)
    folder = session.logs.folder.with_name("profiles") / Path(job.log).stem
    folder.mkdir(parents=True)
    log, variables = folder / "output.txt", {**job.launch.variables, tracing.FOLDER: str(folder)}
    if list(launch.words[:2]) not in (["run", "torch"], ["run", "onnx"]):
        variables |= {"PERFDB_PROFILER": tracing.__file__, "PYTHONPATH": _with_hook(job.launch)}
    job = replace(job, launch=replace(job.launch, variables=variables), log=str(log))
    if not session.run_apart(job, launch, revision, "profile"):
        session.warn(f"{launch.name_at(revision)} failed under the profiler. See {session.logs.shown(log)}")
        return []
    log.unlink()
    try:
        found = _profiles_in(folder, session.project.folder)
    except UsageError as error:
        session.warn(str(error))
        return []
    if not found:
        session.warn(_NOTHING.format(launch.name, tracing.FOLDER))
    with session.project.store.writing() as writer:
        for source_id in writer.source_ids_of([run_number(run.id)]):
            # The run's id keeps apart two runs whose profiles are the same to the last digit.
            place = Surroundings({}, side=run.id)
            session.profiles += sum(store_profile(writer, one, file, place, Flags(), source_id) for file, one in found)
    return [profile for _, profile in found]


def _with_hook(launch: Launch) -> str:
    path = environment_with(launch.variables).get("PYTHONPATH", "").split(os.pathsep)
    return os.pathsep.join(filter(None, dict.fromkeys([str(IMPORTS), *path])))


def _profiles_in(folder: Path, start: Path) -> Sequence[tuple[Found, Profile]]:
    """A command may start several Pythons. Its traces say most; without any, the process that ran longest does."""
    with tempfile.TemporaryDirectory(prefix="perfdb-") as scratch:
        files = [one for one in find_files([str(folder)], start, Path(scratch)) if isinstance(one, Found)]
        read = [(file, profile) for file in files if (profile := profile_of(file))]
    by_time = sorted(read, key=lambda pair: -sum(part.seconds[0] for part in pair[1].parts))
    return [pair for pair in read if not pair[0].path.endswith(".speedscope.json")] or by_time[:1]


def _repeatable(session: Session, side: Side, series: Series) -> tuple[Launch, Revision | None, Run] | None:
    launch = PastLaunches(session.root).launch_for(series)
    if not launch or launch.carry or not can_profile(launch) or not Path(launch.folder).is_relative_to(session.root):
        return None
    with session.project.store.reading() as reader:
        run = reader.runs([run_number(side.run_ids[-1])])[0].run
    current = revision_of(session.root, session.outputs)
    if run.commit is None or run.dirty:
        is_as_it_was = (current and (current.commit.name, current.dirty)) == (
            run.commit and (run.commit.name, run.dirty)
        )
        return (launch, current, run) if is_as_it_was else None
    commit = session.project.repository.resolve_label(run.commit.name)
    return (launch, Revision(commit), run) if commit else None
