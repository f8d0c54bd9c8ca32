"""The options that `run` and `bisect` share, in groups, each listed once."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, NamedTuple

import typer

Handler = Callable[..., None]


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


_RUNS = _option("--runs", "N", "How many processes to measure, at each commit.")
_SETUP = _option("--setup", "CMD", "A shell command that builds each tree, before any is timed.")
_CARRY = _option("--carry", "PATH", "Give each tree today's copy of this file or folder. Repeat for more.")
_TIMEOUT = _option("--timeout", "SECONDS", "Stop a process after this long, as a failed run.")
_SPAN = _option(
    "--commit", "A..B", "Measure both in temporary worktrees, and compare. A alone: against the working tree."
)
_DIRECTIVE = _option("--scheduler-option", "KEY=VALUE", "A further directive, such as mem=32G. Repeat for more.")
_DETACH = typer.Option("--detach", help="Submit and return. `perfdb collect` stores the runs later.")

Hardware = Annotated[
    str | None, _option("--hardware", "MODEL", "The device that does the work; by default the GPU used, or the CPU.")
]
As = Annotated[str | None, _option("--as", "FORMAT", "Read the output as this format.")]
Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="bert-tiny, resnet18, transformer-lm, file.py:factory, hf:NAME or an exported file."
    ),
]


class ModelOptions(NamedTuple):
    """What to sweep a model over. The names are those of `model_launches`."""

    batch_size: Annotated[str | None, _option("--batch-size", "N,...", "Batch sizes; by default 1.")]
    precision: Annotated[str | None, _option("--precision", "NAME,...", "fp32 (the default), bf16, fp16 or int8.")]
    seq_len: Annotated[str | None, _option("--seq-len", "N,...", "Sequence lengths, for a model that takes text.")]
    threads: Annotated[str | None, _option("--threads", "N,...", "Thread counts; by default one for each core.")]
    device: Annotated[str | None, _option("--device", "NAME,...", "cpu (the default), cuda, cuda:N or mps (torch).")]
    provider: Annotated[str | None, _option("--provider", "NAME,...", "onnxruntime's providers, such as cpu or cuda.")]
    mode: Annotated[str | None, _option("--mode", "NAME,...", "infer (the default) or train.")]
    compile: Annotated[str | None, _option("--compile", "NAME,...", "none (default), torch.compile or torchscript.")]
    labels: Annotated[str | None, _option("--labels", "FILE", "A .npz of inputs and labels, for true accuracy.")]
    warmup_seconds: Annotated[float | None, _option("--warmup-time", "SECONDS", "How long each process warms up.")]
    measure_seconds: Annotated[float | None, _option("--measure-time", "SECONDS", "How long each process measures.")]


class RunOptions(NamedTuple):
    """How often to run, and on which code. The names are those of `Database.run`."""

    runs: Annotated[int, _RUNS] = 5  # As in the API, which is not imported for --help.
    commit: Annotated[str | None, _SPAN] = None
    each: Annotated[bool, typer.Option("--each", help="Measure every commit of the range.")] = False
    setup: Annotated[str | None, _SETUP] = None
    carry: Annotated[list[str] | None, _CARRY] = None
    timeout: Annotated[float | None, _TIMEOUT] = None


class ClusterOptions(NamedTuple):
    """What to ask of a batch scheduler."""

    scheduler: Annotated[str | None, _option("--scheduler", "NAME", "Run on a cluster: slurm, pbs or lsf.")]
    queue: Annotated[str | None, _option("--queue", "NAME", "The scheduler's queue or partition.")]
    account: Annotated[str | None, _option("--account", "NAME", "The account or project to charge.")]
    wall_time: Annotated[str | None, _option("--wall-time", "TIME", "For each job, such as 1:30:00 or 90m.")]
    gpus: Annotated[int | None, _option("--gpus", "N", "GPUs for each job.")]
    cpus: Annotated[int | None, _option("--cpus", "N", "CPU cores for each job.")]
    exclusive: Annotated[bool, typer.Option("--exclusive", help="Share the node with no other job.")] = False
    scheduler_option: Annotated[list[str] | None, _DIRECTIVE] = None
    detach: Annotated[bool, _DETACH] = False


def with_groups(*, without: Collection[str] = (), **defaults: object) -> Callable[[Handler], Handler]:
    """Lets a command take a group above as one parameter, while Typer sees each of the group's options.

    `without` names options that the command lacks. An option's default is in `defaults`, else its group's, else None.
    """

    def decorate(command: Handler) -> Handler:
        groups, options = {}, []
        for own in inspect.signature(command).parameters.values():
            if (group := own.annotation) not in (ModelOptions, RunOptions, ClusterOptions):
                options.append(own.replace(kind=own.KEYWORD_ONLY))
                continue
            groups[own.name], given = group, group._field_defaults | defaults
            options += [
                inspect.Parameter(name, own.KEYWORD_ONLY, default=given.get(name), annotation=annotation)
                for name, annotation in group.__annotations__.items()
                if name not in without
            ]

        @functools.wraps(command)
        def call(**values: Any) -> None:
            packed = {
                name: group(*(None if key in without else values.pop(key) for key in group._fields))
                for name, group in groups.items()
            }
            command(**values, **packed)

        call.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
        call.__annotations__ = {option.name: option.annotation for option in options}
        return call

    return decorate
