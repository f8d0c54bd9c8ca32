"""The text of each tool's log, for `write_sample_runs.py`. Every figure is invented."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

_RULE = "=" * 100
_SOPHGO_PEAK_TOPS = {"FP32": 2, "FP16": 16, "INT8": 32}


@dataclass(frozen=True)
class Build:
    """One row of tpu-perf's table."""

    model: str
    precision: str
    shape: str
    gops: float
    milliseconds: float


def noisy(random: Random, level: float, spread: float) -> float:
    """The level, off by a relative error with this standard deviation."""
    return level * math.exp(random.gauss(0, spread))


def groqflow(model: str, cpu_ips: float, groq_ips: float, cycles: int) -> list[str]:
    on_chip_ips = 900e6 / cycles
    rows = [
        ["Source", "Accuracy", "end-to-end latency (ms)", "end-to-end IPS", "on-chip latency (ms)", "on-chip IPS"],
        ["cpu", "81.36%", f"{1000 / cpu_ips:.2f}", f"{cpu_ips:.2f}", "--", "--"],
        ["groq", "81.31%", *(f"{figure:.2f}" for ips in (groq_ips, on_chip_ips) for figure in (1000 / ips, ips))],
    ]
    widths = [len(title) + 2 for title in rows[0]]
    rule = f"+{'+'.join('-' * width for width in widths)}+"
    header, *body = (f"|{'|'.join(map(str.center, row, widths))}|" for row in rows)
    stages = ("Exporting PyTorch to ONNX", "Converting to FP16", "Compiling model", "Assembling model")
    return [
        f'Building "{model}"',
        *(f"    ✓ {stage}" for stage in stages),
        "",
        f"Woohoo! Saved to ~/.cache/groqflow/{model}",
        "Running inference on GroqChip.",
        "Running inference using PyTorch model (CPU).",
        *(rule, header, rule, *body, rule),
    ]


def tpu_perf_stats(builds: Sequence[Build]) -> list[str]:
    lines = ["name,prec,shape,gops,time(ms),mac_utilization,ddr_utilization,cpu_usage"]
    for build in builds:
        mac = build.gops / build.milliseconds / _SOPHGO_PEAK_TOPS[build.precision]
        lines.append(
            f"{build.model},{build.precision},{build.shape},{build.gops:.3f},{build.milliseconds:.3f},{mac:.2%},N/A,N/A"
        )
    return lines


def transformer_xl_training(random: Random, tokens_per_second: float) -> list[str]:
    batch_size, length, warmup = 64, 192, 3
    rates = [noisy(random, tokens_per_second * (0.7 if i == 0 else 1), 0.006) for i in range(12)]
    lines = [f"Namespace(batch_size={batch_size}, fp16=True, max_step=120, mem_len={length}, tgt_len={length})"]
    seconds = 0.0
    for interval, rate in enumerate(rates, 1):
        step, batch_seconds = 10 * interval, batch_size * length / rate
        loss = noisy(random, 6.4 + 4.1 * math.exp(-step / 45), 0.001)
        seconds += 10 * batch_seconds
        lines.append(
            f"| epoch   1 step {step:8d} | batches {step:6d} / 8400 | lr {step * 1e-5:.3e} "
            f"| ms/batch {1000 * batch_seconds:5.1f} | tok/s {rate:7.0f} | loss {loss:5.2f} | ppl {math.exp(loss):9.2f}"
        )
    return [
        *lines,
        _RULE,
        f"Training time: {seconds / 60:.2f} minutes",
        f"Training throughput: {statistics.mean(rates[warmup:]):.2f} tok/s",
    ]


def transformer_xl_evaluation(random: Random, batch_size: int, milliseconds: float | None) -> list[str]:
    """With no time, the pass runs out of memory."""
    length = 64
    settings = f"Evaluating with math fp16 type pytorch bsz {batch_size} tgt_len {length} ext_len 0 mem_len 640"
    if milliseconds is None:
        return [
            settings,
            "Traceback (most recent call last):",
            '  File "eval.py", line 212, in evaluate',
            "    loss, mems = model(data, target, mems)",
            "torch.cuda.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.04 GiB (GPU 0; 15.77 GiB total)",
        ]
    return [
        settings,
        _RULE,
        f"Throughput Avg: {1000 * batch_size * length / milliseconds:.2f} tok/s",
        f"Latency Avg: {milliseconds:.2f} ms",
        f"Latency 99%: {milliseconds * (1 + noisy(random, 0.05, 0.15)):.2f} ms",
        _RULE,
    ]


def graphcore_training(random: Random, samples_per_second: float) -> list[str]:
    lines = [f"{'-' * 20} Device Allocation {'-' * 20}", "Embedding --> IPU 0"]
    lines += [f"Layer {layer} --> IPU {1 + layer // 2}" for layer in range(6)]
    lines.append("Graph compilation: 100%|██████████| 100/100 [03:12<00:00]")
    for step in range(10):
        rate = noisy(random, samples_per_second * (0.6 if step == 0 else 1), 0.003)
        loss = noisy(random, 8.1 + 2.6 * math.exp(-step / 4), 0.0005)
        lines.append(f"step {step} of epoch 0, loss: {loss:.4f}, throughput: {rate:.1f} samples/sec")
    return lines


def fairscale_pipe(random: Random, words_per_second: float, peak_bytes: Sequence[int]) -> list[str]:
    words, rule = 8 * 511, "-" * 110
    rates = [noisy(random, words_per_second * (0.8 if batch == 0 else 1), 0.01) for batch in range(8)]
    losses = [noisy(random, 7.2 + 3 * math.exp(-batch / 3), 0.001) for batch in range(8)]
    messages = [
        "Running single process benchmark with args: Namespace(batch_size=8, chunks=4, max_batch=8, model_name='lm')",
        *(rule, "| start of epoch 1", rule),
        *(
            f"| batch {batch:5d} | wps {rate:5.2f} | loss {loss:5.2f} | ppl {math.exp(loss):8.2f}"
            for batch, (rate, loss) in enumerate(zip(rates, losses, strict=True), 1)
        ),
        rule,
        f"| end of epoch 1 | time: {sum(words / rate for rate in rates) + 4:5.2f}s | train loss {losses[-1]:5.2f}",
        rule,
        f"Throughput(wps) is {statistics.harmonic_mean(rates[1:]):.2f}.",
        # The script labels all four devices cuda:0.
        *(f"Peak allocated bytes on cuda:0: {peak}" for peak in peak_bytes),
    ]
    return [f"DEBUG:root:{message}" for message in messages]
