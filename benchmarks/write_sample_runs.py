"""Write `sample_runs/logs/` and `sample_runs/perfdb.yaml`. The same bytes come out every time.

Usage: python benchmarks/write_sample_runs.py [FOLDER]
"""

import shutil
import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import sample_logs
from sample_logs import Build, noisy
from sample_traces import transformer_xl_trace

COMMITS = {
    "07be21a": "Start the nightly suite",
    "c41d9e3": "Pin the tokenizer version",
    "5fa80b7": "Read shards in sorted order",
    "e2937cd": "Log the learning rate at each interval",
    "81c5f4e": "Share one config loader between backends",
    "3db6a92": "Remove the unused mask cache",
    "a70e5c1": "Fix the padding of the last batch",
    "6b1f38d": "Fuse convolution and ReLU in INT8 builds",
    "f58c02b": "Tidy the export scripts",
    "29ad7e6": "Seed each data worker",
    "d3e4b58": "Check shapes before export",
    "94f7a1c": "Write checkpoints atomically",
    "1e6c8f0": "Rename the attention modules",
    "b82d35a": "Update the calibration set",
    "4c09e7f": "Document the nightly suite",
    "7a3f1d4": "Compute attention scores in fp32",
    "ed52b69": "Fold layer norm into the next matmul on GroqChip",
    "38b7c0e": "Retry failed data set downloads",
    "cf1a463": "Drop support for Python 3.9",
    "9d64e2b": "Keep every segment's logits during evaluation",
}
FIRST_NIGHT = datetime(2026, 3, 1, 2, tzinfo=UTC)
INT8_FUSION, FP32_ATTENTION, FOLDED_NORM, KEPT_LOGITS = "6b1f38d", "7a3f1d4", "ed52b69", "9d64e2b"
PROFILED = ("4c09e7f", FP32_ATTENTION, KEPT_LOGITS)

A100, V100 = "A100-SXM4-80GB", "V100-SXM2-16GB"
# Milliseconds for a call, and for each sequence in it.
EVALUATION_COSTS = {A100: (9.4, 0.31), V100: (12.8, 0.83)}
BATCH_SIZES = (1, 4, 16, 64)
SOPHGO_BUILDS = (
    Build("resnet50", "FP32", "1x3x224x224", 8.2, 9.6),
    Build("resnet50", "FP16", "1x3x224x224", 8.2, 1.9),
    Build("resnet50", "INT8", "1x3x224x224", 8.2, 1.25),
    Build("yolov5s", "FP16", "1x3x640x640", 16.5, 7.4),
    Build("yolov5s", "INT8", "1x3x640x640", 16.5, 3.9),
)
CONTEXT = """\
context:
  # The table's cpu row names no model. Its groq row keeps its own device.
  - path: "logs/{commit}/groq/*.log"
    hardware: Xeon Gold 6342
  - path: "logs/{commit}/{hardware}/stats.csv"
  - path: "logs/{commit}/{hardware}/{benchmark}.log"
"""


def has(commit: str, change: str) -> bool:
    order = list(COMMITS)
    return order.index(commit) >= order.index(change)


def sophgo(random: Random, commit: str) -> list[str]:
    builds = []
    for build in SOPHGO_BUILDS:
        fused = build.precision == "INT8" and has(commit, INT8_FUSION)
        milliseconds = noisy(random, build.milliseconds * (0.82 if fused else 1), 0.006)
        builds.append(Build(build.model, build.precision, build.shape, build.gops, milliseconds))
    return sample_logs.tpu_perf_stats(builds)


def groq(random: Random, commit: str) -> list[str]:
    cycles = 131_400 if has(commit, FOLDED_NORM) else 163_800
    transfer_seconds = noisy(random, 41e-6, 0.03)
    return sample_logs.groqflow("bert_mini", noisy(random, 212, 0.018), 1 / (cycles / 900e6 + transfer_seconds), cycles)


def pipeline(random: Random, commit: str) -> list[str]:
    mebibytes = (2710, 1934, 1934, 2742) if has(commit, FP32_ATTENTION) else (2388, 1612, 1612, 2420)
    return sample_logs.fairscale_pipe(random, noisy(random, 3150, 0.009), [size << 20 for size in mebibytes])


def sweep(random: Random, commit: str, gpu: str) -> Iterator[str]:
    per_call, per_sequence = EVALUATION_COSTS[gpu]
    for batch_size in BATCH_SIZES:
        fits = not (gpu == V100 and batch_size == BATCH_SIZES[-1] and has(commit, KEPT_LOGITS))
        milliseconds = noisy(random, per_call + per_sequence * batch_size, 0.008)
        yield from sample_logs.transformer_xl_evaluation(random, batch_size, milliseconds if fits else None)


def logs_of(commit: str) -> dict[str, list[str]]:
    """The lines of each file under the commit's folder."""
    random = Random(commit)
    tokens_per_second = noisy(random, 52_400 * (0.86 if has(commit, FP32_ATTENTION) else 1), 0.005)
    return {
        "groq/bert_mini.log": groq(random, commit),
        "BM1684X/stats.csv": sophgo(random, commit),
        "POD16/gpt2_small.log": sample_logs.graphcore_training(random, noisy(random, 1480, 0.004)),
        f"{A100}/transformer_xl.log": sample_logs.transformer_xl_training(random, tokens_per_second),
        f"{V100}/pipeline_lm.log": pipeline(random, commit),
        **{f"{gpu}/transformer_xl_eval.log": list(sweep(random, commit, gpu)) for gpu in EVALUATION_COSTS},
    }


def settings() -> str:
    lines = ["# These logs have no git repository, so their commits are listed here, oldest first.", "commits:"]
    for night, (name, subject) in enumerate(COMMITS.items()):
        time = FIRST_NIGHT + timedelta(days=night)
        lines.append(f'  - {{name: "{name}", subject: "{subject}", time: {time:%Y-%m-%dT%H:%M:%SZ}}}')
    return "\n".join([*lines, "", CONTEXT])


def write(folder: Path) -> None:
    for commit in COMMITS:
        shutil.rmtree(folder / "logs" / commit, ignore_errors=True)
        for name, lines in logs_of(commit).items():
            path = folder / "logs" / commit / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    for commit in PROFILED:
        trace = transformer_xl_trace(Random(f"trace {commit}"), fp32_scores=has(commit, FP32_ATTENTION))
        (folder / "logs" / commit / A100 / "transformer_xl.trace.json.gz").write_bytes(trace)
    (folder / "perfdb.yaml").write_text(settings(), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    write(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "sample_runs")
