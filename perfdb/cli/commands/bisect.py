"""`bisect`."""

from typing import Annotated, Any

import typer

from perfdb.cli import launch_options as flags
from perfdb.cli import options
from perfdb.cli.groups import From
from perfdb.cli.launch_options import ModelOptions, RunOptions
from perfdb.cli.options import Format, OpenDatabase, WhereOnly
from perfdb.cli.output import print_answer
from perfdb.errors import UsageError

_WORKLOADS = "Give a workload: --benchmark NAME -- CMD..., or torch MODEL, or onnx MODEL."


def bisect(
    database: OpenDatabase,
    where: WhereOnly,
    workload: Annotated[list[str], typer.Argument(metavar="WORKLOAD", help="-- CMD..., torch MODEL or onnx MODEL.")],
    commit: Annotated[
        str, typer.Option("--commit", metavar="A..B", help="The range, from before the change to after.")
    ],
    metric: Annotated[str, typer.Option("--metric", metavar="NAME", help="The metric that changed.")],
    benchmark: Annotated[str | None, typer.Option(metavar="NAME", help="The name of a command's benchmark.")] = None,
    *,
    how: Annotated[RunOptions, From(RunOptions, without=["commit", "each", "profile"])],
    fresh: Annotated[bool, typer.Option("--fresh", help="Reuse no stored run.")] = False,
    no_profile: Annotated[bool, typer.Option("--no-profile", help="Do not profile the commit that is found.")] = False,
    param: options.Params = None,
    backend: options.Backend = None,
    hardware: flags.Hardware = None,
    output_format: flags.As = None,
    sweep: Annotated[ModelOptions, From(ModelOptions)],
    format: Format = "table",
) -> None:
    """Find the commit that changed a metric.

    Exits 3 if that cannot be told.

    \b
    Example:
      perfdb bisect --commit v1.2..main --metric throughput --benchmark train -- python train.py
      perfdb bisect --commit v1.2..main --metric latency torch model.py:build --batch-size 8
    """
    from perfdb.cli.launching import watching
    from perfdb.report.layouts.bisect import bisection_sheet

    of_command: dict[str, Any] = {"params": options.pairs("--param", param) or None, "backend": backend}
    of_command |= {"hardware": hardware, "format": output_format}
    of_model = sweep._asdict()
    _check_workload(workload, benchmark, of_command, of_model)
    with watching() as watch:
        if benchmark:
            argv = workload[1:] if workload[0] == "command" else workload  # As after `perfdb run`.
            launches = [database.command_launch(argv, benchmark=benchmark, **of_command)]
        else:
            launches = database.model_launches(*workload, **of_model, check_files=False)
        bisection = database.bisect(
            *launches,
            commit=commit,
            metric=metric,
            where=where,
            runs=how.runs,
            reuse=not fresh,
            profile=not no_profile,
            setup=how.setup,
            carry=how.carry or (),
            timeout=how.timeout,
            progress=watch.progress,
            cancel=watch.cancel,
        )
    with watch.reporting(bisection.made):
        print_answer(bisection, bisection_sheet, format)
    if bisection.commit is None:
        raise typer.Exit(3)


def _check_workload(
    words: list[str], benchmark: str | None, of_command: dict[str, Any], of_model: dict[str, Any]
) -> None:
    if not benchmark and (len(words) != 2 or words[0] not in ("torch", "onnx")):
        raise UsageError(_WORKLOADS)
    if benchmark and any(value is not None for value in of_model.values()):
        raise UsageError("Options such as --batch-size are for torch and onnx. A command's own options go after --.")
    if not benchmark and any(value is not None for value in of_command.values()):
        raise UsageError("--param, --backend, --hardware and --as are for a command. A model states its own.")


COMMANDS = {"bisect": bisect}
