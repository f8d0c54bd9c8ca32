"""Compares perfdb's time on the device with Triton's: python benchmarks/cuda_timer.py [MODEL ...]

It needs an NVIDIA GPU that nothing else is using. do_bench always empties the L2 cache, so it is set against
`--l2-cache cold`. The two take turns, so that a card that warms up slows both alike. Exits 1 beyond the target.
"""

import argparse
import io
import statistics
import sys
from contextlib import redirect_stdout
from itertools import product

import torch

from perfdb.runners.machine.meter import Meter
from perfdb.runners.models.loading.load import load_model
from perfdb.runners.models.measure import load
from perfdb.runners.models.request import ModelRequest
from perfdb.runners.models.timing import time_laps

TARGET = 0.03
ROUNDS, WARMUP_SECONDS, SECONDS = 5, 0.1, 0.5
DTYPES = {"fp32": torch.float32, "fp16": torch.float16}


def tritons_median(request: ModelRequest) -> float:
    """Of a copy of the model that none of the runner's timing code has touched."""
    from triton.testing import do_bench

    model, dtype = load_model(request), DTYPES[request.precision]
    model.module.to(request.device, dtype)
    model = model.on([one.to(request.device, dtype if one.is_floating_point() else None) for one in model.tensors])
    with torch.inference_mode():
        return do_bench(model.call, warmup=WARMUP_SECONDS * 1000, rep=SECONDS * 1000, return_mode="median") / 1000


def compare(request: ModelRequest) -> float:
    """Print one line, and return perfdb's median as a ratio to Triton's."""
    with redirect_stdout(io.StringIO()):  # The progress lines.
        request, workload = load(request)
        ours, theirs = [], []
        with Meter([workload.gpu] if workload.gpu else [], in_process=True) as meter:
            for _ in range(ROUNDS):
                with workload.context():
                    ours.append(time_laps(workload.device_lap, WARMUP_SECONDS, SECONDS).median)
                theirs.append(tritons_median(request))
    ratio, use = statistics.median(one / other for one, other in zip(ours, theirs, strict=True)), meter.gpu_use()
    times = f"perfdb {statistics.median(ours) * 1e3:.4f} ms, Triton {statistics.median(theirs) * 1e3:.4f} ms"
    state = use.throttled or ", ".join(f"{key} {value}" for key, value in use.env.items()) or "NVML gave nothing"
    print(f"{request.model} {request.precision} b{request.batch_size}: {times}, {ratio - 1:+.1%} ({state})")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["bert-tiny", "resnet18", "transformer-lm"])
    models = parser.parse_args().models
    if not torch.cuda.is_available():
        print(f"torch {torch.__version__} finds no CUDA device here.", file=sys.stderr)
        return 2
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    ratios = [
        compare(ModelRequest("torch", model, batch_size, precision, device="cuda", l2_cache="cold"))
        for model, precision, batch_size in product(models, DTYPES, (1, 32))
    ]
    worst = max(abs(ratio - 1) for ratio in ratios)
    print(f"The largest difference is {worst:.1%}; the target is {TARGET:.0%}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
