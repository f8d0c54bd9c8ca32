"""`run torch`, `run onnx`, `run command`, `run spec` and `collect`."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import typer

import perfdb
from perfdb.cli import launch_options as flags
from perfdb.cli import options
from perfdb.cli.groups import From, with_groups
from perfdb.cli.help import Command
from perfdb.cli.launch_options import ClusterOptions, ModelOptions, RunOptions
from perfdb.cli.options import Format, OpenDatabase, WhereOnly
from perfdb.cli.output import print_answer, warn
from perfdb.errors import UsageError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


class _Runs(NamedTuple):
    """The options that every kind of `run` takes, and the steps that they share."""

    database: OpenDatabase
    how: Annotated[RunOptions, From(RunOptions)]
    cluster: Annotated[ClusterOptions, From(ClusterOptions)]
    format: Format = "table"

    def cluster_request(self) -> "perfdb.ClusterRequest | None":
        """What to ask of the scheduler; None to run on this machine."""
        asked = self.cluster._asdict()
        del asked["detach"]
        if self.cluster.scheduler is not None:
            directives = options.pairs("--scheduler-option", asked.pop("scheduler_option"))
            return self.database.cluster(**asked, options=directives)
        if name := next((name for name, value in asked.items() if value), None):
            raise UsageError(f"--{name.replace('_', '-')} is for a cluster. Add --scheduler slurm, pbs or lsf.")
        return None

    def measure_model(self, backend: str, model: str, sweep: ModelOptions) -> None:
        """Measure each point of the sweep."""
        is_here = not (self.how.commit or self.how.setup)
        self.measure(self.database.model_launches(backend, model, **sweep._asdict(), check_files=is_here))

    def measure(self, launches: Sequence["perfdb.Launch"], log_dir: str | None = None) -> None:
        """Run the launches, and print what came of them."""
        from perfdb.cli.launching import show_runs, watching
        from perfdb.report.sheet import Toned

        request = self.cluster_request()
        with watching() as watch:
            report = self.database.run(
                *launches,
                **self.how._replace(carry=self.how.carry or [])._asdict(),
                log_dir=log_dir,
                cluster=request,
                detach=self.cluster.detach or (watch.hung_up if request else False),
                progress=watch.progress,
                cancel=watch.cancel,
            )
        if log_dir and report.outcomes:
            watch.say([Toned(f"Result files: {log_dir}", "dim")])
        show_runs(watch, report, self.format)


Runs = Annotated[_Runs, From(_Runs)]


@app.callback()
def _run() -> None:
    """Measure a model or any program, here or across commits.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8
      perfdb run command --benchmark train --commit main..HEAD -- python train.py
    """


@app.command(cls=Command)
@with_groups
def torch(
    model: flags.Model, sweep: Annotated[ModelOptions, From(ModelOptions, without=["provider"])], run: Runs
) -> None:
    """Measure a model under PyTorch.

    Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8 --precision fp32,int8
      perfdb run torch hf:distilbert/distilgpt2 --mode generate --input-len 32,256
    """
    run.measure_model("torch", model, sweep)


@app.command(cls=Command)
@with_groups
def onnx(
    model: flags.Model, sweep: Annotated[ModelOptions, From(ModelOptions, without=["mode", "compile"])], run: Runs
) -> None:
    """Measure a model under ONNX Runtime.

    Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run onnx resnet18 --batch-size 1,8 --threads 1,4
    """
    run.measure_model("onnx", model, sweep)


@app.command(cls=Command, context_settings={"allow_interspersed_args": False})
@with_groups
def command(
    argv: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The program and its arguments.")],
    benchmark: Annotated[str, typer.Option("--benchmark", metavar="NAME", help="The benchmark's name.")],
    param: options.Params = None,
    backend: options.Backend = None,
    hardware: flags.Hardware = None,
    output_format: flags.As = None,
    *,
    run: Runs,
) -> None:
    """Measure any program.

    Stores what it prints in a known format, its wall time, CPU time and memory.

    \b
    Example:
      perfdb run command --benchmark train -- python train.py --steps 200
      perfdb run command --benchmark train --commit HEAD -- python train.py
    """
    params = options.pairs("--param", param)
    launch = run.database.command_launch(
        argv, benchmark=benchmark, backend=backend, params=params, hardware=hardware, format=output_format
    )
    run.measure([launch])


class _SeveralValues(Command):
    """Takes `--benchmark a b`, as the harness does."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled, flag = list[str](), ""
        for word in args:
            if word.startswith("-"):
                flag = word.partition("=")[0]
            elif flag in ("--spec", "--benchmark") and spelled[-1] != flag:
                spelled.append(flag)
            spelled.append(word)
        return super().parse_args(ctx, spelled)


@app.command(cls=_SeveralValues)
@with_groups
def spec(
    files: Annotated[
        list[str] | None, typer.Option("--spec", metavar="FILE...", help="Harness files; by default benchmarks.yml.")
    ] = None,
    benchmark: Annotated[
        list[str] | None, typer.Option(metavar="NAME...", help="Benchmarks or variants, in order; by default all.")
    ] = None,
    log_dir: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="For the harness's result files; by default log_TIME.")
    ] = None,
    include_convergence: Annotated[bool, typer.Option("--include-convergence", help="Run _conv entries too.")] = False,
    missing: Annotated[bool, typer.Option("--missing", help="Run only what coverage lacks.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands, and change nothing.")] = False,
    pre_run: Annotated[bool, typer.Option("--pre-run", help="First run each entry's pre_run_commands.")] = False,
    install_requirements: Annotated[
        bool, typer.Option("--install-requirements", help="First pip install each entry's requirements_path.")
    ] = False,
    allow_wandb: Annotated[bool, typer.Option("--allow-wandb", help="Keep the commands' wandb options.")] = False,
    hardware: flags.Hardware = None,
    *,
    where: WhereOnly,
    run: Annotated[_Runs, From(_Runs, runs=1)],
) -> None:
    """Run what a harness file declares.

    That is a Graphcore-style benchmarks.yml, on any hardware, or a model-zoo's plans.

    \b
    Example:
      perfdb run spec --spec benchmarks.yml --benchmark tagger_infer tagger_train
      perfdb run spec --missing --dry-run
    """
    from perfdb.report.layouts.run import suite_sheet
    from perfdb.report.sheet import Toned

    run.cluster_request()  # A slip in these options is caught before the spec is stored.
    suite = run.database.spec_suite(
        *files or (),
        benchmarks=benchmark or (),
        include_convergence=include_convergence,
        where=where,
        missing=missing,
        commit=run.how.commit,
        hardware=hardware,
        pre_run=pre_run,
        install_requirements=install_requirements,
        allow_wandb=allow_wandb,
        check_files=not run.how.setup,
        dry_run=dry_run,
    )
    warn([Toned(note, "doubt") for note in (*suite.obstacles, *suite.notes)])
    if dry_run or not suite.launches:
        print_answer(suite, suite_sheet, run.format)
        return
    log_dir = log_dir or time.strftime(f"log_%Y-%m-%d-%H.%M.%S.{time.time_ns() // 1000 % 10**6:06}")
    run.measure(suite.launches, log_dir)


def collect(
    database: OpenDatabase,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the jobs that have not ended.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel the jobs that have not ended.")] = False,
    format: Format = "table",
) -> None:
    """Store the runs of cluster jobs that were left running.

    \b
    Example:
      perfdb run torch resnet18 --device cuda --scheduler slurm --gpus 1 --detach
      perfdb collect --wait
    """
    from perfdb.cli.launching import show_runs, watching

    with watching() as watch:
        report = database.collect(wait=wait, cancel_jobs=cancel, progress=watch.progress, cancel=watch.cancel)
    show_runs(watch, report, format)


COMMANDS = {"run": app, "collect": collect}
