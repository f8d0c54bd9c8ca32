"""How often `why` puts a planted cause first, and how often it names one where nothing changed.

Usage: python benchmarks/why_accuracy.py [ROUNDS] [FOLDER]

Each round profiles every model of `why_models.py`, with and without each slip, each in a process of its own. The two
sides of a pair come from different rounds. A FOLDER that holds the profiles of an earlier run is judged again.
"""

import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

from perfdb.ingest.files.find import find_files
from perfdb.profiles import Profile
from perfdb.queries.why.answer import explain
from perfdb.queries.why.paths import profile_of

STYLES = {"torch": ("plain", "perfdb"), "onnx": ("onnx",)}
"""`plain` is torch.profiler's default, with no shapes or modules. `perfdb` is what `--profile` takes."""


class Case(NamedTuple):
    backend: str
    model: str
    slip: str
    operator: str
    """A pattern that the first row's name must hold."""
    module: str = ""
    """And this too, where the profile names modules."""


CASES = (
    Case("torch", "encoder", "wider layer", "aten::addmm", r"1\.(up|down)"),
    Case("torch", "encoder", "added copy", "aten::copy_", "in 1$"),
    Case("torch", "encoder", "lost fusion", r"aten::(tanh|pow|mul|add)\b", "in 1$"),
    Case("torch", "encoder", "dtype change", "aten::(addmm|copy_)", "in 1"),
    Case("torch", "encoder", "added sort", "aten::topk", "in 1$"),
    Case("torch", "encoder", "Python loop", "aten::(add|select|unbind|cat|stack)|outside any|^1$", "1$"),
    Case("torch", "encoder", "deeper model", "aten::addmm|attention", "in 3"),
    Case("torch", "convolutional", "larger kernel", "conv", "body"),
    Case("torch", "convolutional", "added resize", "upsample"),
    Case("torch", "training", "slow data loader", "DataLoader"),
    Case("torch", "training", "stalling data loader", "DataLoader"),
    Case("torch", "training", "slow Python", "outside any operator"),
    Case("onnx", "encoder", "wider layer", "MatMul|Gemm", "/1/(up|down)"),
    Case("onnx", "encoder", "lost fusion", "Tanh|Pow|Mul|FastGelu", "/1"),
    Case("onnx", "encoder", "dtype change", "MatMul|Gemm|Cast", "/1"),
    Case("onnx", "encoder", "fusions off", "Erf|Div|Mul$|Mul |Add"),
    Case("onnx", "convolutional", "larger kernel", "Conv", "body|Relu_1"),  # Fused, it is named after its output.
    Case("onnx", "convolutional", "added resize", "Resize|Upsample|Slice"),
)


@cache
def profile_at(folder: Path) -> list[Profile]:
    return [profile_of(found) for found in find_files([str(folder)], Path(), folder)]


def first_cause(base: Path, head: Path) -> str:
    causes = explain(("base", "head"), profile_at(base), profile_at(head)).causes
    return causes[0].name if causes else ""


def judge(runs: list[Path]) -> None:
    pairs, right, tried = list(zip(runs, [*runs[1:], runs[0]], strict=True)), 0, 0
    for case in CASES:
        for style in STYLES[case.backend]:
            stem = f"{style}-{case.model}-"
            names = [first_cause(old / stem, new / (stem + case.slip)) for old, new in pairs]
            patterns = [case.operator, case.module * (style != "plain")]
            wrong = [name or "nothing" for name in names if not all(re.search(one, name) for one in patterns)]
            right, tried = right + len(names) - len(wrong), tried + len(names)
            print(
                f"{style:7}{case.model:14}{case.slip:21}{len(names) - len(wrong):3}/{len(names)}", *set(wrong), sep="  "
            )
    stems = dict.fromkeys(f"{style}-{case.model}-" for case in CASES for style in STYLES[case.backend])
    named = [(stem, first_cause(old / stem, new / stem)) for stem in stems for old, new in pairs]
    alarms = [f"{stem} {name}" for stem, name in named if name]
    print(f"The planted cause came first in {right} of {tried} pairs ({right / tried:.1%}).")
    print(f"Nothing stood out in {len(named) - len(alarms)} of {len(named)} unchanged pairs.", *alarms, sep="\n  ")


def main(rounds: int, folder: Path) -> None:
    runs, loads = [folder / f"process-{number}" for number in range(rounds)], []
    for run in runs:
        if not run.exists():
            script = Path(__file__).with_name("why_models.py")
            subprocess.run([sys.executable, script, run], check=True, stderr=subprocess.DEVNULL)
            loads.append(os.getloadavg()[0])
    judge(runs)
    if loads:
        print(f"The load average was {min(loads):.1f} to {max(loads):.1f}, on {os.cpu_count()} cores.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 10, Path(sys.argv[2] if sys.argv[2:] else scratch))
