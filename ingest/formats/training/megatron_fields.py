"""The fields of Megatron's line for an iteration, which versions and forks spell in several ways."""

import re
from functools import lru_cache

from perfdb.ingest.figures import Figure
from perfdb.ingest.text.numbers import NUMBER

# The first line includes start-up.
MILLISECONDS, SECONDS = Figure("latency", "ms", warmup=1), Figure("latency", "s", warmup=1)
RATE = Figure("throughput", "samples/s", warmup=1)
OPERATIONS = Figure("achieved_ops[per_gpu]", "TFLOP/s", warmup=1)
BATCH = Figure("batch_size")
_SPELLINGS = {
    MILLISECONDS: "elapsed_time_per_iteration_ms",
    SECONDS: "elapsed_time_per_iteration_s",
    RATE: "samples_per_second samples_sec",
    BATCH: "global_batch_size",
    Figure("throughput[per_gpu]", "tokens/s", warmup=1): "tokens_per_gpu_per_second_tgs tokens_per_gpu_tokens_s_gpu "
    "tokens_s_gpu_inst_harmonic_mean tokens_sec_gpu",
    OPERATIONS: "throughput_per_gpu_tflop_s_gpu compute_per_gpu_tflop_s_gpu tflops ds_tflops",
    # A fork that estimates the operations in both Megatron-LM's way and DeepSpeed's; the latter is its plain TFLOPs.
    Figure("achieved_ops[per_gpu:lm]", "TFLOP/s", warmup=1): "lm_tflops",
    Figure("energy[per_gpu]", "J", warmup=1): "energy_per_gpu_j_iter_gpu",
    Figure("power[per_gpu]", "W", warmup=1): "power_per_gpu_w_gpu",
    Figure("memory_peak", "GiB", "max"): "max_memory_allocated_gb",
    Figure("memory_reserved", "GiB", "max", better="lower"): "max_memory_reserved_gb",
    Figure("loss"): "lm_loss loss",
}
_FIGURES = {spelling: figure for figure, spellings in _SPELLINGS.items() for spelling in spellings.split()}
# A fork may follow the value with its running mean: `1997.8/2032.7`.
_VALUE = re.compile(rf" *({NUMBER})")
# A time has a decimal and a loss an exponent, so one that lacks it at a line's end was broken by a terminal's edge.
_WHOLE = re.compile(r"(?:\.\d+|E[-+]\d\d)$")


def fields_of(line: str, *, torn: bool) -> dict[Figure, tuple[str, str]]:
    """(label, value) for each field that is known."""
    *cells, last = line.split("|")
    if last and not torn and _WHOLE.search(last) and not ("loss" in last and "E" not in last):
        cells.append(last)
    fields: dict[Figure, tuple[str, str]] = {}
    for cell in cells:
        label, _, rest = cell.partition(":") if ":" in cell else cell.partition("=")
        if not rest:
            label, _, rest = cell.rstrip().rpartition(" ")
        if (figure := _figure_of(label[:80])) and (value := _VALUE.match(rest)):
            fields.setdefault(figure, (label.strip(), value[1]))
    return fields


@lru_cache(maxsize=256)
def _figure_of(label: str) -> Figure | None:
    return _FIGURES.get("_".join(re.findall(r"[a-z]+", label.lower())))
