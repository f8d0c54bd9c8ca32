"""What MLAgility and its successor TurnkeyML mean by a runtime, a device and a throughput, in all their outputs."""

from collections.abc import Mapping

from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import text_in
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Params, Result, Run

_BACKENDS = {
    "ort": "onnxruntime",
    "trt": "tensorrt",
    "torch-eager": "torch",
    "torch-compiled": "torch",
    "groq": "groqflow",
}
_DEVICE_TYPES = {"x86": "CPU", "nvidia": "GPU", "groq": "GroqChip"}
_FAILURES = {"error": "error", "failed": "error", "timeout": "timed out", "killed": "killed", "incomplete": "cut off"}
_FULL_PRECISION = 12


def backend_of(runtime: str) -> str:
    """perfdb's name for one of these tools' runtimes, such as `tensorrt` for `trt`."""
    return _BACKENDS.get(runtime, runtime)


def device_of(device_type: str) -> str | None:
    """The class of hardware that a device type such as `x86` stands for."""
    return _DEVICE_TYPES.get(device_type.partition("::")[0])


def runtime_params(runtime: str) -> Params:
    """The params that a runtime's name implies."""
    return {"compile": True} if runtime == "torch-compiled" else {}


def throughputs(printed: str | float, params: Params, label: str, line: int | None) -> list[Result]:
    """The tools' "inferences" are calls, whatever the batch size. Samples a second follow where that is known."""
    calls = result("throughput", printed, "batches/s", label=label, line=line)
    if not (batch := int(params.get("batch_size", 0))):
        return [calls]
    return [calls, result("throughput", calls.value * batch, "samples/s", label=label, line=line, derived=True)]


def evaluation_key(tool: str, model: str, runtime: str, latency: str | None) -> str | None:
    """Reports repeat the cache's evaluations day after day. An unrounded mean tells which one a row came from."""
    return f"{tool} {model} {runtime} {latency}" if latency and len(latency) >= _FULL_PRECISION else None


def evaluation_run(stats: Mapping[str, object], params: Params, lines: Mapping[str, int | None]) -> Run | None:
    """From TurnkeyML's keys, in its YAML or its report. None where a model was only built, whatever its status says."""
    text = {key: stated for key, value in stats.items() if (stated := text_in(value)) not in ("", "-")}
    runtime, latency, rate = text.get("runtime", ""), text.get("mean_latency"), text.get("throughput")
    params = {**params, **runtime_params(runtime)}
    results = []
    if latency and number_or_none(latency) is not None:
        unit = text.get("latency_units", text.get("mean_latency_units", "ms")).partition(" (")[0]
        results.append(result("latency", latency, unit, label="mean_latency", line=lines.get("mean_latency")))
    if rate and number_or_none(rate) is not None:
        results += throughputs(rate, params, "throughput", lines.get("throughput"))
    failure = _FAILURES.get(text.get("benchmark_status", ""))
    if not results and not failure and (build := _FAILURES.get(text.get("build_status", ""))):
        failure = f"the build failed: {build}"
    if not results and not failure:
        return None
    name = text.get("model_name", "")
    facts = ("author", "hash", "parameters", "iterations", "runtime_version", "device_type", "task", "class", "os")
    return Run(
        results,
        benchmark=name,
        backend=backend_of(runtime),
        params=params,
        hardware=text.get("device") or device_of(text.get("device_type", "")),
        env={"model_hash" if key == "hash" else key: text[key] for key in facts if key in text},
        failure=failure,
        line=lines.get("run"),
        failure_line=lines.get("benchmark_status") if failure else None,
        key=evaluation_key("turnkey", name, runtime, latency),
    )
