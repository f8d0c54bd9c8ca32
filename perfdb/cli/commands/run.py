"""`run torch`, `run onnx`, `run command`, `run spec` and `collect`."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

import perfdb
from perfdb.cli import launch_options as flags
from perfdb.cli import options
from perfdb.cli.help import Command
from perfdb.cli.launch_options import ClusterOptions, ModelOptions, RunOptions, with_groups
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer, warn
from perfdb.errors import UsageError

if TYPE_CHECKING:
    from perfdb.api.database import Database
    from perfdb.runners.launch.cluster_request import ClusterRequest
    from perfdb.runners.launch.launch import Launch

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def run() -> None:
    """Measure a model or any program, here or across commits.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8
      perfdb run command --benchmark train --commit main..HEAD -- python train.py
    """


@app.command(cls=Command)
@with_groups(without=["provider"])
def torch(
    model: flags.Model,
    sweep: ModelOptions,
    how: RunOptions,
    cluster: ClusterOptions,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure a model under PyTorch.

    Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8 --precision fp32,int8
    """
    with perfdb.open(db) as database:
        launches = database.model_launches("torch", model, **sweep._asdict(), check_files=not (how.commit or how.setup))
        _measure(database, launches, how, cluster, format)


@app.command(cls=Command)
@with_groups(without=["mode", "compile"])
def onnx(
    model: flags.Model,
    sweep: ModelOptions,
    how: RunOptions,
    cluster: ClusterOptions,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure a model under ONNX Runtime.

    Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run onnx resnet18 --batch-size 1,8 --threads 1,4
    """
    with perfdb.open(db) as database:
        launches = database.model_launches("onnx", model, **sweep._asdict(), check_files=not (how.commit or how.setup))
        _measure(database, launches, how, cluster, format)


@app.command(cls=Command, context_settings={"allow_interspersed_args": False})
@with_groups()
def command(
    argv: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The program and its arguments.")],
    benchmark: Annotated[str, typer.Option("--benchmark", metavar="NAME", help="The benchmark's name.")],
    param: options.Params = None,
    backend: options.Backend = None,
    hardware: flags.Hardware = None,
    output_format: flags.As = None,
    *,
    how: RunOptions,
    cluster: ClusterOptions,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure any program.

    Stores what it prints in a known format, its wall time, CPU time and memory.

    \b
    Example:
      perfdb run command --benchmark train -- python train.py --steps 200
      perfdb run command --benchmark train --commit HEAD -- python train.py
    """
    with perfdb.open(db) as database:
        params = options.pairs("--param", param)
        launch = database.command_launch(
            argv, benchmark=benchmark, backend=backend, params=params, hardware=hardware, format=output_format
        )
        _measure(database, [launch], how, cluster, format)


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
@with_groups(runs=1)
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
    where: options.Where = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the commands, and change nothing.")] = False,
    pre_run: Annotated[bool, typer.Option("--pre-run", help="First run each entry's pre_run_commands.")] = False,
    install_requirements: Annotated[
        bool, typer.Option("--install-requirements", help="First pip install each entry's requirements_path.")
    ] = False,
    allow_wandb: Annotated[bool, typer.Option("--allow-wandb", help="Keep the commands' wandb options.")] = False,
    hardware: flags.Hardware = None,
    *,
    how: RunOptions,
    cluster: ClusterOptions,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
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

    with perfdb.open(db) as database:
        _cluster_request(database, cluster)  # A slip in these options is caught before the spec is stored.
        suite = database.spec_suite(
            *files or (),
            benchmarks=benchmark or (),
            include_convergence=include_convergence,
            where=options.joined(where),
            missing=missing,
            commit=how.commit,
            hardware=hardware,
            pre_run=pre_run,
            install_requirements=install_requirements,
            allow_wandb=allow_wandb,
            check_files=not how.setup,
            dry_run=dry_run,
        )
        warn([Toned(note, "doubt") for note in (*suite.obstacles, *suite.notes)])
        if dry_run or not suite.launches:
            print_answer(suite, suite_sheet, format)
            return
        log_dir = log_dir or time.strftime(f"log_%Y-%m-%d-%H.%M.%S.{time.time_ns() // 1000 % 10**6:06}")
        _measure(database, suite.launches, how, cluster, format, log_dir)


def collect(
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the jobs that have not ended.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel the jobs that have not ended.")] = False,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Store the runs of cluster jobs that were left running.

    \b
    Example:
      perfdb run torch resnet18 --device cuda --scheduler slurm --gpus 1 --detach
      perfdb collect --wait
    """
    from perfdb.cli.launching import show_runs, watching

    with perfdb.open(db) as database, watching() as watch:
        report = database.collect(wait=wait, cancel_jobs=cancel, progress=watch.progress, cancel=watch.cancel)
    show_runs(watch, report, format)


def _cluster_request(database: "Database", cluster: ClusterOptions) -> "ClusterRequest | None":
    asked = {name: value for name, value in cluster._asdict().items() if value is not None and name != "detach"}
    if cluster.scheduler is not None:
        directives = options.pairs("--scheduler-option", asked.pop("scheduler_option", None))
        return database.cluster(**asked, options=directives)
    if name := next((name for name, value in asked.items() if value), None):
        raise UsageError(f"--{name.replace('_', '-')} is for a cluster. Add --scheduler slurm, pbs or lsf.")
    return None


def _measure(
    database: "Database",
    launches: Sequence["Launch"],
    how: RunOptions,
    cluster: ClusterOptions,
    format: OutputFormat,
    log_dir: str | None = None,
) -> None:
    from perfdb.cli.launching import show_runs, watching

    request = _cluster_request(database, cluster)
    with watching() as watch:
        report = database.run(
            *launches,
            **how._replace(carry=how.carry or [])._asdict(),
            log_dir=log_dir,
            cluster=request,
            detach=cluster.detach or (watch.hung_up if request else False),
            progress=watch.progress,
            cancel=watch.cancel,
        )
    if log_dir and report.outcomes:
        watch.note(f"Result files: {log_dir}")
    show_runs(watch, report, format)


COMMANDS = {"run": app, "collect": collect}
