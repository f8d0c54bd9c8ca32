"""Small real models, each with the slips that `why_accuracy.py` plants in it. Run as a script, it profiles them all.

Usage: python benchmarks/why_models.py FOLDER
"""

import importlib
import os
import sys
import time
import warnings
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import torch
from torch import nn
from torch.nn import functional
from why_accuracy import CASES, STYLES

from perfdb.runners.models.tracing import TorchTracer

STEPS = 20


class Block(nn.Module):
    def __init__(self, slip: str) -> None:
        super().__init__()
        self.slip, wide = slip, 1024 if slip == "wider layer" else 256
        self.qkv, self.norm = nn.Linear(64, 192), nn.LayerNorm(64)
        self.up, self.down = nn.Linear(64, wide), nn.Linear(wide, 64)
        if slip == "dtype change":
            self.up.double(), self.down.double()

    def forward(self, x):
        q, k, v = self.qkv(x).view(2, 64, 3, 2, 32).permute(2, 0, 3, 1, 4)
        x = x + functional.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(2, 64, 64)
        x = self.norm(x)
        hidden = self.up(x.to(self.up.weight.dtype)).float()
        if self.slip == "added copy":
            hidden = hidden.transpose(0, 2).contiguous().transpose(0, 2).contiguous()
        if self.slip == "lost fusion":
            hidden = 0.5 * hidden * (1 + torch.tanh(0.7979 * (hidden + 0.044715 * hidden**3)))
        else:
            hidden = functional.gelu(hidden)
        if self.slip == "added sort":
            hidden.topk(4)
        if self.slip == "Python loop":
            x = torch.stack([row + 1 for row in x.flatten(0, 1)]).view_as(x)
        return x + self.down(hidden.to(self.down.weight.dtype)).float()


def encoder(slip: str):
    """The slip is in the second of three blocks."""
    blocks = [Block(slip * (n == 1)) for n in range(4 if slip == "deeper model" else 3)]
    return nn.Sequential(*blocks).eval(), torch.randn(2, 64, 64)


class Images(nn.Module):
    def __init__(self, slip: str) -> None:
        super().__init__()
        self.slip, size = slip, 7 if slip == "larger kernel" else 3
        self.stem, self.body = nn.Conv2d(3, 16, 3, padding=1), nn.Conv2d(16, 16, size, padding=size // 2)
        self.last, self.head = nn.Conv2d(16, 16, 3, padding=1), nn.Linear(16, 10)

    def forward(self, x):
        x = self.body(self.stem(x).relu()).relu()
        if self.slip == "added resize":
            x = functional.interpolate(x, scale_factor=2, mode="bilinear")[:, :, ::2, ::2]
        return self.head(self.last(x).relu().mean((2, 3)))


def convolutional(slip: str):
    return Images(slip).eval(), torch.randn(2, 3, 32, 32)


class Rows(torch.utils.data.Dataset):
    def __init__(self, slip: str) -> None:
        self.slip, self.rows = slip, torch.randn(64, 128)

    def __len__(self) -> int:
        return 1000

    def __getitem__(self, index: int):
        if self.slip == "slow data loader" or (self.slip == "stalling data loader" and index % 4 == 0):
            time.sleep(0.001 if self.slip == "slow data loader" else 0.005)
        return self.rows


def training(slip: str):
    model = nn.Sequential(nn.Linear(128, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 10))
    optimiser = torch.optim.SGD(model.parameters(), lr=1e-6)
    batches, labels = iter(torch.utils.data.DataLoader(Rows(slip), batch_size=None)), torch.randint(10, (64,))

    def step():
        optimiser.zero_grad()
        functional.cross_entropy(model(next(batches)), labels).backward()
        if slip == "slow Python":
            sum(range(40_000))
        optimiser.step()

    return step


def profile_torch(model: str, slip: str, style: str, folder: Path) -> None:
    if model == "training":
        step = training(slip)
    else:
        module, example = {"encoder": encoder, "convolutional": convolutional}[model](slip)
        step = torch.no_grad()(lambda: module(example))
    for _ in range(5):
        step()
    if style == "perfdb":
        tracer = TorchTracer(str(folder))
        tracer.follow_modules()
        while tracer.next_step():
            step()
        return
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=STEPS, repeat=1)
    with torch.profiler.profile(schedule=schedule) as profiler:
        for _ in range(STEPS + 1):
            step()
            profiler.step()
    profiler.export_chrome_trace(str(folder / "trace.json.gz"))


def profile_onnx(model: str, slip: str, folder: Path) -> None:
    file = folder.parents[1] / f"{folder.name}.onnx"
    module, example = {"encoder": encoder, "convolutional": convolutional}[model](slip * (slip != "fusions off"))
    if not file.exists():
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(module, (example,), file, input_names=["x"], dynamo=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.enable_profiling, options.profile_file_prefix = 1, True, f"{folder}/trace"
    if slip == "fusions off":
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file, options)
    for _ in range(STEPS + 1):
        session.run(None, {"x": example.numpy()})
    session.end_profiling()


def profile_all(top: Path) -> None:
    torch.set_num_threads(1)
    for name in ("torch._dynamo", "torch._inductor.config", "onnx"):  # Each child would take seconds to import them.
        importlib.import_module(name)
    for backend, model, slip in dict.fromkeys(
        (one.backend, one.model, slip) for one in CASES for slip in ("", one.slip)
    ):
        for style in STYLES[backend]:
            folder = top / f"{style}-{model}-{slip}"
            folder.mkdir(parents=True)
            # One model would otherwise leave its mark on the next one's allocator.
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                continue
            torch.manual_seed(0)
            profile_torch(model, slip, style, folder) if backend == "torch" else profile_onnx(model, slip, folder)
            os._exit(0)


if __name__ == "__main__":
    profile_all(Path(sys.argv[1]))
