"""Fresh measurements. Describe the work as launches, then hand those to `run` or `bisect`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from perfdb.api.base import AnyPath, DatabaseBase, flattened
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from threading import Event

    from perfdb.queries.compare.answer import Comparison
    from perfdb.records import Param
    from perfdb.runners.bisect.answer import Bisection
    from perfdb.runners.launch.cluster_request import ClusterRequest
    from perfdb.runners.launch.launch import Launch
    from perfdb.runners.launch.outcomes import RunReport
    from perfdb.runners.launch.progress import OnProgress
    from perfdb.runners.launch.sweeps import Axis
    from perfdb.runners.specs.suite import Suite

RUNS = 5
"""The fewest with which a comparison can calibrate itself, and so confirm a change."""


class RunMethods(DatabaseBase):
    """The methods of `Database` that make fresh measurements."""

    def command_launch(
        self,
        argv: Sequence[str],
        *,
        benchmark: str,
        backend: str | None = None,
        params: Mapping[str, Param] | None = None,
        hardware: str | None = None,
        format: str | None = None,
    ) -> Launch:
        """Describe a run of any program, whose output the known formats or your rules will read. Nothing runs yet."""
        from perfdb.runners.launch.sweeps import command_launch

        return command_launch(self._project.folder, argv, benchmark, backend, params or {}, hardware, format)

    def model_launches(
        self,
        backend: str,
        model: str,
        *,
        batch_size: Axis = None,
        precision: Axis = None,
        seq_len: Axis = None,
        input_len: Axis = None,
        output_len: Axis = None,
        threads: Axis = None,
        device: Axis = None,
        provider: Axis = None,
        mode: Axis = None,
        compile: Axis = None,
        l2_cache: Axis = None,
        labels: str | None = None,
        warmup_seconds: float | None = None,
        measure_seconds: float | None = None,
        check_files: bool = True,
    ) -> list[Launch]:
        """A model under `torch` or `onnx`: one launch for each combination. An axis is a value, a list, or `1,2,4`.

        Turn `check_files` off where only another commit, or a build, has the model's files.
        """
        from perfdb.runners.launch.sweeps import model_launches

        # The last axis varies fastest.
        axes = {"device": device, "provider": provider, "mode": mode, "compile": compile, "precision": precision}
        axes |= {"l2_cache": l2_cache, "seq_len": seq_len, "input_len": input_len, "output_len": output_len}
        axes |= {"threads": threads, "batch_size": batch_size}
        single = {"labels": labels, "warmup_seconds": warmup_seconds, "measure_seconds": measure_seconds}
        return model_launches(self._project.folder, backend, model, {**axes, **single}, in_checkout=check_files)

    def spec_suite(
        self,
        *specs: AnyPath,
        benchmarks: Sequence[str] = (),
        include_convergence: bool = False,
        where: str = "",
        missing: bool = False,
        commit: str | None = None,
        hardware: str | None = None,
        pre_run: bool = False,
        install_requirements: bool = False,
        allow_wandb: bool = False,
        check_files: bool = True,
        dry_run: bool = False,
    ) -> Suite:
        """The `launches` that harness files declare, by default `benchmarks.yml`. Nothing runs yet.

        The files are ingested, so that coverage knows their plans. `missing` keeps what coverage lacks: anywhere, or
        at an end of `commit`. An unset variable is an error. With `dry_run` nothing is stored, and it is only listed.
        """
        from perfdb.runners.launch.log_paths import project_root
        from perfdb.runners.revisions.spans import ends_of
        from perfdb.runners.specs.suite import Choice, suite
        from perfdb.runners.specs.variant_launches import SpecOptions

        project = self._project
        ends = ends_of(project.repository, project_root(project), commit, ()) if commit and missing else ()
        choice = Choice(benchmarks, include_convergence, where, missing, [end.commit.name for end in ends])
        options = SpecOptions(hardware, pre_run, install_requirements, allow_wandb, check_files and not commit)
        found = suite(project, [os.fspath(spec) for spec in specs], choice, options, store=not dry_run)
        if found.obstacles and not dry_run:
            raise UsageError("\n".join([*found.obstacles, "Nothing was run."]))
        return found

    def run(
        self,
        *launches: Launch | Iterable[Launch],
        runs: int = RUNS,
        commit: str | None = None,
        each: bool = False,
        profile: bool = False,
        setup: str | None = None,
        carry: Sequence[str] = (),
        timeout: float | None = None,
        log_dir: AnyPath | None = None,
        cluster: ClusterRequest | None = None,
        detach: bool | Event = False,
        progress: OnProgress | None = None,
        cancel: Event | None = None,
    ) -> RunReport:
        """Run each launch in `runs` processes, storing each as it ends. A failed run is in the report, not raised.

        With `commit` (`A..B`, `A...B`, or `A` against the working tree) they take turns in temporary worktrees.
        With `profile`, one more process for each launch and commit takes a profile, after the timed ones.
        It may be called from any thread. `progress` is called on that thread, about twice a second and whenever a
        run starts or ends. Setting `cancel` stops the current process and all that it started.

        `log_dir` gets the Graphcore harness's result files. With `cluster` the work goes to a scheduler; `detach`,
        or that event once it is set, leaves the jobs there for `collect`.
        """
        from perfdb.runners.commands.run import measure
        from perfdb.runners.launch.sweeps import with_shared_options
        from perfdb.runners.session import Session

        folder = self._project.folder.resolve() / log_dir if log_dir else None
        session = Session(self._project, progress, cancel, detach, folder)
        ready = with_shared_options(flattened(launches), session.root, timeout, setup, carry, cluster)
        return measure(session, ready, runs, commit, each, profile)

    def cluster(
        self,
        scheduler: str,
        *,
        queue: str | None = None,
        account: str | None = None,
        wall_time: str | None = None,
        gpus: int | None = None,
        cpus: int | None = None,
        exclusive: bool = False,
        options: Mapping[str, str] | None = None,
    ) -> ClusterRequest:
        """What each job of `run` asks of `slurm`, `pbs` or `lsf`. A wall time is `1:30:00` or `90m`."""
        from perfdb.runners.launch.cluster_request import ClusterRequest, wall_seconds

        seconds = None if wall_time is None else wall_seconds(wall_time)
        return ClusterRequest(scheduler, queue, account, seconds, gpus, cpus, exclusive, dict(options or {}))

    def collect(
        self,
        *,
        wait: bool = False,
        cancel_jobs: bool = False,
        progress: OnProgress | None = None,
        cancel: Event | None = None,
    ) -> RunReport:
        """Store what detached jobs have measured. Those that have not ended are the report's `queued`.

        `cancel` only ends the waiting; `cancel_jobs` takes the jobs back from the scheduler.
        """
        from perfdb.runners.commands.collect import collect
        from perfdb.runners.session import Session

        return collect(Session(self._project, progress, cancel), wait=wait, cancel_jobs=cancel_jobs)

    def bisect(
        self,
        *launches: Launch | Iterable[Launch],
        commit: str,
        metric: str,
        where: str = "",
        runs: int = RUNS,
        reuse: bool = True,
        profile: bool = True,
        setup: str | None = None,
        carry: Sequence[str] = (),
        timeout: float | None = None,
        progress: OnProgress | None = None,
        cancel: Event | None = None,
    ) -> Bisection:
        """Find the commit of `A..B` that changed a metric. The answer's `commit` is None if that cannot be told.

        With `profile`, that commit and its parent are then profiled, for the answer's `explanation`.
        """
        from perfdb.runners.bisect.search import bisect
        from perfdb.runners.launch.sweeps import with_shared_options
        from perfdb.runners.session import Session

        session = Session(self._project, progress, cancel)
        ready = with_shared_options(flattened(launches), session.root, timeout, setup, carry)
        return bisect(session, ready, commit, metric, where, runs, reuse, profile)

    def confirm(
        self, comparison: Comparison, *, progress: OnProgress | None = None, cancel: Event | None = None
    ) -> RunReport:
        """Run a comparison's suspects again, at both commits in turns. Compare again for the settled verdicts.

        Only what this user has launched in this project is run; the report's warnings name the rest.
        """
        from perfdb.runners.commands.confirm import confirm
        from perfdb.runners.session import Session

        return confirm(Session(self._project, progress, cancel), comparison)
