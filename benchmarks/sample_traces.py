"""A torch.profiler trace of the samples' Transformer-XL, for `write_sample_runs.py`. Every figure is invented."""

import gzip
import json
from collections.abc import Iterator
from contextlib import contextmanager
from random import Random

from sample_logs import noisy

_LAYERS, _STEPS = 4, 6
_HALF, _FLOAT = "c10::Half", "float"
_HIDDEN, _HEADS, _SCORES = [12288, 512], [512, 192, 64], [512, 192, 384]
_HALF_GEMM, _FLOAT_GEMM = "ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_tn", "ampere_sgemm_128x128_tn"


class _Trace:
    """The host launches each kernel a little before the device is free for it."""

    def __init__(self, random: Random) -> None:
        self.events: list[dict[str, object]] = []
        self._random, self._now = random, 1000.0

    @contextmanager
    def inside(self, name: str, category: str = "user_annotation") -> Iterator[None]:
        start = self._now
        self._now += 2
        yield
        self._now += 2
        self._span(category, name, start, self._now - start, {})

    def module(self, name: str):
        return self.inside(f"nn.Module: {name}")

    def operator(self, name: str, kernel: str, milliseconds: float, kind: str, *sizes: list[int]) -> None:
        length, link = noisy(self._random, 1000 * milliseconds, 0.004), {"correlation": len(self.events)}
        self._span("cpu_op", name, self._now, 12, {"Input type": [kind] * len(sizes), "Input Dims": sizes})
        self._span("cuda_runtime", "cudaLaunchKernel", self._now + 4, 5, link)
        self._span("kernel", kernel, self._now + 12, length, link)
        self._now += 12 + length

    def _span(self, category: str, name: str, start: float, length: float, args: dict[str, object]) -> None:
        place = {"pid": 0, "tid": 7} if category == "kernel" else {"pid": 4100, "tid": 4100}
        times = {"ts": round(start), "dur": round(length)}
        self.events.append({"ph": "X", "cat": category, "name": name, **place, **times, "args": args})


def transformer_xl_trace(random: Random, *, fp32_scores: bool) -> bytes:
    """Compressed, as `export_chrome_trace` writes it."""
    trace = _Trace(random)
    for step in range(_STEPS):
        with trace.inside(f"ProfilerStep#{20 + step}"):
            with trace.module("word_emb"):
                trace.operator("aten::embedding", "indexSelectLargeIndex", 3.1, _HALF, [267735, 512], [192, 64])
            for layer in range(_LAYERS):
                with trace.module(f"layers.{layer}"):
                    _layer(trace, f"layers.{layer}", fp32_scores)
            with trace.module("crit"):
                trace.operator("aten::addmm", _HALF_GEMM, 17.5, _HALF, [20000], _HIDDEN, [512, 20000])
            with trace.inside("backward"):
                trace.operator("aten::mm", _HALF_GEMM, 131, _HALF, _HIDDEN, [512, 2048])
            with trace.inside("Optimizer.step#JITLamb.step"):
                trace.operator("aten::_foreach_add_", "multi_tensor_apply_kernel", 14.2, _FLOAT, [512, 2048])
    document = {
        "illustrative": "A script wrote this trace. It is no measurement.",
        "deviceProperties": [{"id": 0, "name": "NVIDIA A100-SXM4-80GB"}],
        "traceEvents": trace.events,
    }
    return gzip.compress(json.dumps(document).encode(), mtime=0)


def _layer(trace: _Trace, layer: str, fp32_scores: bool) -> None:
    with trace.module(f"{layer}.attn"):
        trace.operator("aten::mm", _HALF_GEMM, 3.2, _HALF, _HIDDEN, [512, 1536])
        if fp32_scores:
            with trace.inside("aten::to", "cpu_op"):
                trace.operator("aten::copy_", "unrolled_elementwise_kernel", 1.3, _FLOAT, _HEADS, _HEADS)
        kind, gemm, product, softmax = (_FLOAT, _FLOAT_GEMM, 8.6, 4.4) if fp32_scores else (_HALF, _HALF_GEMM, 2.3, 2.5)
        trace.operator("aten::bmm", gemm, product, kind, _HEADS, [512, 64, 384])
        trace.operator("aten::_softmax", "softmax_warp_forward", softmax, kind, _SCORES)
        trace.operator("aten::bmm", _HALF_GEMM, 1.9, _HALF, _SCORES, [512, 384, 64])
    with trace.module(f"{layer}.ff"):
        trace.operator("aten::addmm", _HALF_GEMM, 6.3, _HALF, [2048], _HIDDEN, [512, 2048])
        trace.operator("aten::native_layer_norm", "vectorized_layer_norm_kernel", 0.9, _HALF, _HIDDEN)
