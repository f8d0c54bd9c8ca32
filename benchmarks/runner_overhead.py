"""Does the model runner's median latency match torch.utils.benchmark's, and a bare onnxruntime loop's?

Each round times the runner's loop and the other one in turn, in this process, each on its own copy of the model.
The figure is the median of the rounds' ratios, so drift cancels. Exits with 1 if one is off by more than 3%.

    python benchmarks/runner_overhead.py [--rounds 15] [--seconds 0.5] [--threads 1] [MODEL...]
"""

import argparse
import io
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout

import torch
from torch.utils.benchmark import Timer

from perfdb.runners.machine.host import cpu_model
from perfdb.runners.models.loading.load import load_model
from perfdb.runners.models.measure import load
from perfdb.runners.models.onnx.cache import prepare
from perfdb.runners.models.request import ModelRequest
from perfdb.runners.models.timing import host_lap, time_laps
from perfdb.runners.models.workload import ReadyModel

TARGET = 0.03
Median = Callable[[], float]


def runner(request: ModelRequest, workload: ReadyModel) -> Median:
    def median() -> float:
        with workload.context():
            return time_laps(host_lap(workload.step), request.warmup_seconds, request.measure_seconds).median

    return median


def torch_timer(request: ModelRequest) -> Median:
    model = load_model(request)
    names = {"module": model.module, "args": model.args, "kwargs": model.kwargs}
    timer = Timer("module(*args, **kwargs)", globals=names, num_threads=request.threads or 1)

    def median() -> float:
        with torch.inference_mode():
            return timer.blocked_autorange(min_run_time=request.measure_seconds).median

    return median


def bare_onnxruntime(request: ModelRequest, workload: ReadyModel) -> Median:
    # Imported after the runner has switched its telemetry off.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = request.threads
    session = onnxruntime.InferenceSession(prepare(request).model, options, providers=["CPUExecutionProvider"])
    inputs = workload.inputs

    def median() -> float:
        spans, deadline = [], time.perf_counter() + request.measure_seconds
        while len(spans) < 13 or time.perf_counter() < deadline:
            start = time.perf_counter()
            session.run(None, inputs)
            spans.append(time.perf_counter() - start)
        return statistics.median(spans[3:])

    return median


def in_turn(request: ModelRequest, rounds: int) -> list[tuple[float, float]]:
    """The runner's median and the other's, for each round. They take turns at going first."""
    request, workload = load(request)
    ours = runner(request, workload)
    theirs = torch_timer(request) if request.backend == "torch" else bare_onnxruntime(request, workload)
    return [(ours(), theirs()) if turn % 2 else (theirs(), ours())[::-1] for turn in range(rounds)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=["bert-tiny", "resnet18"])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--seconds", type=float, default=0.5)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print(f"{cpu_model()}, threads={options.threads}, {options.rounds} rounds of {options.seconds:g} s")
    print(f"{'model':<16}{'against':<23}{'perfdb':>11}{'other':>11}{'off by':>8}  rounds")
    worst = 0.0
    for model in options.models:
        for backend, other in (("torch", "torch.utils.benchmark"), ("onnx", "bare onnxruntime")):
            times = {"warmup_seconds": options.seconds / 4, "measure_seconds": options.seconds}
            with redirect_stdout(io.StringIO()):
                pairs = in_turn(ModelRequest(backend, model, threads=options.threads, **times), options.rounds)
            gaps = [ours / theirs - 1 for ours, theirs in pairs]
            medians = "".join(f"{statistics.median(side) * 1e3:8.3f} ms" for side in zip(*pairs, strict=True))
            gap = statistics.median(gaps)
            print(f"{model:<16}{other:<23}{medians}{gap:+8.1%}  {min(gaps):+.1%} to {max(gaps):+.1%}", flush=True)
            worst = max(worst, abs(gap))
    print(f"Largest difference {worst:.1%}; the target is {TARGET:.0%}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
