"""`run torch`, `run onnx` and `run command`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

import perfdb
from perfdb.cli import launch_options as flags
from perfdb.cli import options
from perfdb.cli.options import OutputFormat
from perfdb.cli.output import print_answer, terminal_width

if TYPE_CHECKING:
    from perfdb.api.database import Database
    from perfdb.runners.launch import Launch

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)


@app.callback()
def run() -> None:
    """Measure a model or any program, here or across commits, and store the runs.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8
      perfdb run command --benchmark train --commit main..HEAD -- python train.py
    """


@app.command()
def torch(
    model: flags.Model,
    batch_size: flags.BatchSize = None,
    precision: flags.Precision = None,
    seq_len: flags.SeqLen = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    mode: flags.Mode = None,
    compile: flags.Compile = None,
    labels: flags.Labels = None,
    warmup_time: flags.WarmupTime = None,
    measure_time: flags.MeasureTime = None,
    runs: flags.Runs = flags.RUNS,
    commit: flags.Span = None,
    each: flags.Each = False,
    setup: flags.Setup = None,
    carry: flags.Carry = None,
    timeout: flags.Timeout = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure a model under PyTorch. Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run torch bert-tiny --batch-size 1,8 --precision fp32,int8
    """
    with perfdb.open(db) as database:
        launches = database.model_launches(
            "torch",
            model,
            batch_size=batch_size,
            precision=precision,
            seq_len=seq_len,
            threads=threads,
            device=device,
            mode=mode,
            compile=compile,
            labels=labels,
            warmup_seconds=warmup_time,
            measure_seconds=measure_time,
            check_files=not (commit or setup),
        )
        _measure(database, launches, runs, commit, each, setup, carry, timeout, format)


@app.command()
def onnx(
    model: flags.Model,
    batch_size: flags.BatchSize = None,
    precision: flags.Precision = None,
    seq_len: flags.SeqLen = None,
    threads: flags.Threads = None,
    device: flags.Device = None,
    provider: flags.Provider = None,
    labels: flags.Labels = None,
    warmup_time: flags.WarmupTime = None,
    measure_time: flags.MeasureTime = None,
    runs: flags.Runs = flags.RUNS,
    commit: flags.Span = None,
    each: flags.Each = False,
    setup: flags.Setup = None,
    carry: flags.Carry = None,
    timeout: flags.Timeout = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure a model under ONNX Runtime. Lists with commas are swept in every combination.

    \b
    Example:
      perfdb run onnx resnet18 --batch-size 1,8 --threads 1,4
    """
    with perfdb.open(db) as database:
        launches = database.model_launches(
            "onnx",
            model,
            batch_size=batch_size,
            precision=precision,
            seq_len=seq_len,
            threads=threads,
            device=device,
            provider=provider,
            labels=labels,
            warmup_seconds=warmup_time,
            measure_seconds=measure_time,
            check_files=not (commit or setup),
        )
        _measure(database, launches, runs, commit, each, setup, carry, timeout, format)


@app.command(context_settings={"allow_interspersed_args": False})
def command(
    argv: Annotated[list[str], typer.Argument(metavar="-- CMD...", help="The program and its arguments.")],
    benchmark: Annotated[str, typer.Option("--benchmark", metavar="NAME", help="The benchmark's name.")],
    param: options.Params = None,
    backend: options.Backend = None,
    hardware: flags.Hardware = None,
    output_format: flags.As = None,
    runs: flags.Runs = flags.RUNS,
    commit: flags.Span = None,
    each: flags.Each = False,
    setup: flags.Setup = None,
    carry: flags.Carry = None,
    timeout: flags.Timeout = None,
    format: options.Format = OutputFormat.TABLE,
    db: options.Db = None,
) -> None:
    """Measure any program: what it prints in a known format, its wall time and its memory.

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
        _measure(database, [launch], runs, commit, each, setup, carry, timeout, format)


def _measure(
    database: Database,
    launches: Sequence[Launch],
    runs: int,
    commit: str | None,
    each: bool,
    setup: str | None,
    carry: list[str] | None,
    timeout: float | None,
    format: OutputFormat,
) -> None:
    from perfdb.cli.launching import watching
    from perfdb.report.launches import run_sheet

    with watching() as watch:
        report = database.run(
            *launches,
            runs=runs,
            commit=commit,
            each=each,
            setup=setup,
            carry=carry or (),
            timeout=timeout,
            progress=watch.progress,
            cancel=watch.cancel,
        )
    try:
        watch.tell_of(report)
        print_answer(report, lambda _: run_sheet(report, terminal_width(sys.stdout)), format)
    finally:
        watch.exit_if_stopped()
    if report.failures:
        raise typer.Exit(1)


COMMANDS = {"run": app}
