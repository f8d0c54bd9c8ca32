"""The context that optimum-benchmark records, in today's layout or in that of 2023, and the names of its figures."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from perfdb.ingest.formats.stated_settings import other_settings
from perfdb.ingest.structured.json_fields import object_in, text_in
from perfdb.ingest.text.arguments import model_name
from perfdb.records import Origin, Param, Run
from perfdb.terms.metrics import qualified
from perfdb.terms.params import precision_name

MEMORY_METRICS = {
    "max_ram": "memory_rss",
    "max_allocated": "memory_peak",
    "max_memory_allocated": "memory_peak",
    "max_reserved": "memory_reserved",
    "max_memory_reserved": "memory_reserved",
    "max_global_vram": "memory_device",
    "max_memory_used": "memory_device",
    "max_process_vram": "memory_process",
    "peak_memory": "memory",
}
_MAIN_SECTIONS = ("forward", "call", "train", "training")
_BACKENDS = {"pytorch": "torch"}
_READ_ELSEWHERE = ("name", "version", "_target_", "model", "device", "device_ids", "torch_dtype", "dtype")
_SWITCHES = {
    "torch_compile": "compile",
    "to_bettertransformer": "bettertransformer",
    "bettertransformer": "bettertransformer",
    "use_flash_attention_2": "flash_attention",
    "attn_implementation": "attention",
    "cache_implementation": "cache",
    "quantization_scheme": "quantization",
    "quantization_strategy": "quantization",
    "auto_quantization": "quantization",
    "auto_optimization": "optimization",
    "peft_type": "peft",
    "peft_strategy": "peft",
    "provider": "provider",
    "intra_op_num_threads": "threads",
}


def metric_in(part: str, measure: str) -> str:
    """The name of a measure in one section of a report."""
    if part in ("load", "load_model"):
        return "load_time" if measure == "latency" else qualified(measure, "load")
    return measure if part in _MAIN_SECTIONS else qualified(measure, part)


def with_config(run: Run, config: Mapping[str, Any], origin: Origin) -> Run:
    """The run with the model, hardware and settings of its config, which was found at `origin`."""
    if not config:
        trains = any(found.label.startswith(("training.", "train ")) for found in run.results)
        return replace(run, params={"mode": "train"}) if trains else run
    backend, environment = object_in(config, "backend"), object_in(config, "environment")
    model, name = text_in(backend.get("model") or config.get("model")), text_in(backend.get("name"))
    scenario = object_in(config, "scenario") or object_in(config, "benchmark")
    params = _params(backend, scenario)
    versions = {
        key.removesuffix("_version"): text_in(value) for key, value in environment.items() if "_version" in str(key)
    }
    return replace(
        run,
        benchmark=model_name(model),
        backend=_BACKENDS.get(name, name),
        params=params,
        hardware=_hardware(text_in(backend.get("device") or config.get("device")), environment),
        env={
            **other_settings(backend, less=(*_SWITCHES, *_READ_ELSEWHERE)),
            **other_settings(scenario, less=_READ_ELSEWHERE),
            **versions,
            _BACKENDS.get(name, name or "backend"): text_in(backend.get("version")),
            "model": model,
            "experiment": text_in(config.get("name") or config.get("experiment_name")),
        },
        origins={} if origin == Origin.FILE else dict.fromkeys(("benchmark", "hardware", *params), origin),
    )


def _hardware(device: str, environment: Mapping[str, Any]) -> str | None:
    """The GPUs are listed even when the run was on the CPU."""
    kind = device.partition(":")[0].lower()
    if kind == "cpu":
        return text_in(environment.get("cpu")) or "CPU"
    if kind not in ("cuda", "gpu", "rocm"):
        return kind.upper() or None
    listed = environment.get("gpu") or environment.get("gpus")
    names = {text_in(name) for name in (listed if isinstance(listed, list) else [listed])} - {""}
    # A workstation lists the card that drives its screen too.
    names = {name for name in names if not name.endswith(" Display")}
    return names.pop() if len(names) == 1 and kind != "gpu" else "GPU"


def _quantization(config: Mapping[str, Any]) -> dict[str, Param]:
    """Each scheme states its width in its own way."""
    loaded = next((bits for bits in "48" if config.get(f"load_in_{bits}bit") is True), "")
    return {
        "bits": text_in(config.get("bits") or config.get("nbits")) or loaded,
        "weights": text_in(config.get("quant_type") or config.get("weights")),
    }


def _params(backend: Mapping[str, Any], scenario: Mapping[str, Any]) -> dict[str, Param]:
    shapes = object_in(scenario, "input_shapes") or object_in(scenario, "dataset_shapes")
    is_training = scenario.get("name") == "training"
    batch = object_in(scenario, "training_arguments").get("per_device_train_batch_size") or shapes.get("batch_size")
    is_mixed = backend.get("amp_autocast") is True or backend.get("autocast_enabled") is True
    dtype = text_in(backend.get("torch_dtype") or backend.get("dtype"))
    new_tokens = object_in(scenario, "generate_kwargs").get("max_new_tokens") or scenario.get("new_tokens")
    ids = text_in(backend.get("device_ids")).split(",")
    params: dict[str, Param] = {
        "mode": "train" if is_training else "",
        "batch_size": text_in(batch),
        "seq_len": text_in(shapes.get("sequence_length")),
        "precision": "amp" if is_mixed else precision_name(dtype) or "",
        "output_len": text_in(new_tokens),
        "devices": len(ids) if any(ids) else "",
        **_quantization(object_in(backend, "quantization_config")),
        **{name: text_in(backend[key]) for key, name in _SWITCHES.items() if backend.get(key)},
    }
    return {key: value for key, value in params.items() if value != ""}
