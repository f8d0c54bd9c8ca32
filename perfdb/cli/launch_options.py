"""The options that `run` and `bisect` share, in groups, each listed once."""

from typing import Annotated, Any, NamedTuple

import typer

Text = str | None


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


_WARMUP = _option("--warmup-time", "SECONDS", "How long each process warms up.")
_MEASURE = _option("--measure-time", "SECONDS", "How long each process measures.")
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
As = Annotated[Text, _option("--as", "FORMAT", "Read the output as this format.")]
Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="bert-tiny, resnet18, transformer-lm, file.py:factory, hf:NAME or an exported file."
    ),
]


class ModelOptions(NamedTuple):
    """What to sweep a model over. The names are those of `model_launches`."""

    batch_size: Annotated[Text, _option("--batch-size", "N,...", "Batch sizes; by default 1.")] = None
    precision: Annotated[Text, _option("--precision", "NAME,...", "fp32 (the default), bf16, fp16 or int8.")] = None
    seq_len: Annotated[Text, _option("--seq-len", "N,...", "Sequence lengths, for a model that takes text.")] = None
    threads: Annotated[Text, _option("--threads", "N,...", "Thread counts; by default one for each core.")] = None
    device: Annotated[Text, _option("--device", "NAME,...", "cpu (the default), cuda, cuda:N or mps (torch).")] = None
    provider: Annotated[Text, _option("--provider", "NAME,...", "onnxruntime's providers, such as cpu or cuda.")] = None
    mode: Annotated[Text, _option("--mode", "NAME,...", "infer (the default), train or generate.")] = None
    input_len: Annotated[Text, _option("--input-len", "N,...", "Prompt tokens, to generate; by default 128.")] = None
    output_len: Annotated[Text, _option("--output-len", "N,...", "Tokens to generate; by default 128.")] = None
    l2_cache: Annotated[Text, _option("--l2-cache", "NAME,...", "On CUDA: warm (the default) or cold.")] = None
    compile: Annotated[Text, _option("--compile", "NAME,...", "none (default), torch.compile or torchscript.")] = None
    labels: Annotated[Text, _option("--labels", "FILE", "A .npz of inputs and labels, for true accuracy.")] = None
    warmup_seconds: Annotated[float | None, _WARMUP] = None
    measure_seconds: Annotated[float | None, _MEASURE] = None


class RunOptions(NamedTuple):
    """How often to run, and on which code. The names are those of `Database.run`."""

    runs: Annotated[int, _RUNS] = 5  # As in the API, which is not imported for --help.
    commit: Annotated[Text, _SPAN] = None
    each: Annotated[bool, typer.Option("--each", help="Measure every commit of the range.")] = False
    profile: Annotated[bool, typer.Option("--profile", help="Then take a profile, for perfdb why.")] = False
    setup: Annotated[Text, _SETUP] = None
    carry: Annotated[list[str] | None, _CARRY] = None
    timeout: Annotated[float | None, _TIMEOUT] = None


class ClusterOptions(NamedTuple):
    """What to ask of a batch scheduler."""

    scheduler: Annotated[Text, _option("--scheduler", "NAME", "Run on a cluster: slurm, pbs or lsf.")] = None
    queue: Annotated[Text, _option("--queue", "NAME", "The scheduler's queue or partition.")] = None
    account: Annotated[Text, _option("--account", "NAME", "The account or project to charge.")] = None
    wall_time: Annotated[Text, _option("--wall-time", "TIME", "For each job, such as 1:30:00 or 90m.")] = None
    gpus: Annotated[int | None, _option("--gpus", "N", "GPUs for each job.")] = None
    cpus: Annotated[int | None, _option("--cpus", "N", "CPU cores for each job.")] = None
    exclusive: Annotated[bool, typer.Option("--exclusive", help="Share the node with no other job.")] = False
    scheduler_option: Annotated[list[str] | None, _DIRECTIVE] = None
    detach: Annotated[bool, _DETACH] = False
