"""The options of `run` and `bisect`, each spelled and explained once."""

from typing import Annotated, Any

import typer

RUNS = 5
"""As in the API, which is not imported for --help."""


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


Runs = Annotated[int, _option("--runs", "N", "How many processes to measure, at each commit.")]
Span = Annotated[
    str | None,
    _option("--commit", "A..B", "Measure both in temporary worktrees, and compare. A alone: against the working tree."),
]
Each = Annotated[bool, typer.Option("--each", help="Measure every commit of the range.")]
Setup = Annotated[str | None, _option("--setup", "CMD", "A shell command that builds each tree, before any is timed.")]
Carry = Annotated[
    list[str] | None, _option("--carry", "PATH", "Give each tree today's copy of this file or folder. Repeat for more.")
]
Timeout = Annotated[float | None, _option("--timeout", "SECONDS", "Stop a process after this long, as a failed run.")]

Hardware = Annotated[
    str | None, _option("--hardware", "MODEL", "The device that does the work; by default the GPU, else the CPU.")
]
As = Annotated[str | None, _option("--as", "FORMAT", "Read the output as this format.")]

Model = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="bert-tiny, resnet18, transformer-lm, file.py:factory, hf:NAME or an exported file."
    ),
]
BatchSize = Annotated[str | None, _option("--batch-size", "N,...", "Batch sizes; by default 1.")]
Precision = Annotated[str | None, _option("--precision", "NAME,...", "fp32 (the default), bf16, fp16 or int8.")]
SeqLen = Annotated[str | None, _option("--seq-len", "N,...", "Sequence lengths, for a model that takes text.")]
Threads = Annotated[str | None, _option("--threads", "N,...", "Thread counts; by default the backend's choice.")]
Device = Annotated[
    str | None, _option("--device", "NAME,...", "cpu (the default), cuda or cuda:N; for torch also mps.")
]
Provider = Annotated[str | None, _option("--provider", "NAME,...", "onnxruntime's providers, such as cpu or cuda.")]
Mode = Annotated[str | None, _option("--mode", "NAME,...", "infer (the default) or train.")]
Compile = Annotated[str | None, _option("--compile", "NAME,...", "none (the default), torch.compile or torchscript.")]
Labels = Annotated[str | None, _option("--labels", "FILE", "A .npz of inputs and labels, for true accuracy.")]
WarmupTime = Annotated[float | None, _option("--warmup-time", "SECONDS", "How long each process warms up.")]
MeasureTime = Annotated[float | None, _option("--measure-time", "SECONDS", "How long each process measures.")]

Scheduler = Annotated[str | None, _option("--scheduler", "NAME", "Run on a cluster: slurm, pbs or lsf.")]
Queue = Annotated[str | None, _option("--queue", "NAME", "The scheduler's queue or partition.")]
Account = Annotated[str | None, _option("--account", "NAME", "The account or project to charge.")]
WallTime = Annotated[str | None, _option("--wall-time", "TIME", "For each job, such as 1:30:00 or 90m.")]
Gpus = Annotated[int | None, _option("--gpus", "N", "GPUs for each job.")]
Cpus = Annotated[int | None, _option("--cpus", "N", "CPU cores for each job.")]
Exclusive = Annotated[bool, typer.Option("--exclusive", help="Share the node with no other job.")]
SchedulerOptions = Annotated[
    list[str] | None,
    _option("--scheduler-option", "KEY=VALUE", "A further directive, such as mem=32G. Repeat for more."),
]
Detach = Annotated[bool, typer.Option("--detach", help="Submit and return. `perfdb collect` stores the runs later.")]
