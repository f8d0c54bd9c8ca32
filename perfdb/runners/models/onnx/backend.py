"""A request under onnxruntime."""

import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from perfdb.errors import suggestion
from perfdb.runners.machine.gpus import visible_gpus
from perfdb.runners.machine.host import cpu_model
from perfdb.runners.machine.nvml import Gpu
from perfdb.runners.models.failures import ModelError, explained
from perfdb.runners.models.onnx.cache import Prepared
from perfdb.runners.models.onnx.inputs import made_inputs
from perfdb.runners.models.request import ModelRequest, provider_name
from perfdb.runners.models.scoring import Array, Reference
from perfdb.runners.models.timing import host_lap
from perfdb.runners.models.tracing import has_enough
from perfdb.runners.models.workload import ReadyModel, default_threads

_CPU = "CPUExecutionProvider"
_DEVICE_CLASSES = {
    **dict.fromkeys(("rocm", "migraphx", "dml", "webgpu", "nvtensorrtrtx"), "GPU"),
    **dict.fromkeys(("qnn", "vitisai", "cann", "rknpu", "vsinpu"), "NPU"),
}
_HEAVY_OPERATOR = re.compile("MatMul|Gemm|Conv|Attention|LSTM|GRU")
"""Every provider leaves some arithmetic on shapes to the CPU. These are the model's real work."""
_BFLOAT16, _FATAL = 16, 4


def onnx_workload(prepared: Prepared) -> ReadyModel:
    """Open an onnxruntime session on the prepared file, and make its inputs."""
    request = prepared.request
    onnxruntime.disable_telemetry_events()
    # NVML, which names the device, numbers them in this order.
    os.environ.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    if request.provider == "tensorrt":
        # Unlike the CUDA provider, this one has no option for TF32, which TensorRT turns on by default.
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
    provider, options = _provider(request), _options(request)
    started = time.perf_counter()
    session = _session(prepared, provider, options)
    times = {"load_time": time.perf_counter() - started}
    reference = Reference.load(prepared.reference) if prepared.reference else None
    inputs = _example(session, reference, request) if reference else made_inputs(session.get_inputs(), request)
    if provider != _CPU:
        _refuse_fallback(prepared, provider, inputs)
    env: dict[str, object] = {
        "onnxruntime": onnxruntime.__version__,
        "intra_op_threads": options.intra_op_num_threads,
        "inter_op_threads": options.inter_op_num_threads,
        "execution_provider": provider,
        **prepared.env,
    }
    predict = partial(_predict, session, list(inputs))
    step, trace = _step(session, inputs), partial(_trace, prepared, provider)
    hardware = _DEVICE_CLASSES.get(request.provider or "") or cpu_model()
    workload = ReadyModel(step, predict, inputs, hardware, env, times, reference, trace, is_on_cpu=provider == _CPU)
    if request.device == "cpu":
        return workload
    gpu, lap = _gpu(request), host_lap(_resident_step(session, inputs, _device_index(request)))
    return replace(workload, hardware=gpu.model if gpu else "GPU", gpu=gpu, device_lap=lap)


def _trace(prepared: Prepared, provider: str, workload: ReadyModel, folder: str) -> None:
    """Only a session of its own can be profiled, and from its first call on."""
    options = _options(prepared.request)
    options.enable_profiling, options.profile_file_prefix = True, f"{folder}/onnxruntime"
    session = _session(prepared, provider, options)
    step, steps, started = _step(session, workload.inputs), 0, time.monotonic()
    while not has_enough(steps, started):
        step()
        steps += 1
    session.end_profiling()


def _provider(request: ModelRequest) -> str:
    available: dict[str, str] = {provider_name(name): name for name in onnxruntime.get_available_providers()}
    if request.provider in available:
        return available[request.provider]
    advice = " Install onnxruntime-gpu." if request.device != "cpu" else suggestion(request.provider or "", available)
    raise ModelError(
        f"onnxruntime {onnxruntime.__version__} has no {request.provider} provider here, "
        f"only {', '.join(available)}.{advice}"
    )


def _options(request: ModelRequest) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = request.threads or default_threads(), 1
    # Each error is raised as well as logged.
    options.log_severity_level = _FATAL
    return options


def _session(prepared: Prepared, provider: str, options: Any) -> Any:
    request = prepared.request
    providers: list[Any] = [provider]
    if request.device != "cpu":
        device = {"device_id": _device_index(request)}
        cuda = ("CUDAExecutionProvider", {**device, "use_tf32": 0})
        tensorrt = (provider, {**device, "trt_fp16_enable": request.precision == "fp16"})
        providers = [tensorrt, cuda] if request.provider == "tensorrt" else [cuda]
    with explained(f"onnxruntime cannot load {request.model}"):
        session = onnxruntime.InferenceSession(str(prepared.model), options, providers=providers)
    if provider not in session.get_providers():
        raise ModelError(f"{provider} did not start, and onnxruntime fell back to the CPU. Check its libraries.")
    session.disable_fallback()
    return session


def _refuse_fallback(prepared: Prepared, provider: str, inputs: Mapping[str, Array]) -> None:
    """Profiles one call of a session of its own, to see where each operator runs."""
    options = _options(prepared.request)
    with tempfile.TemporaryDirectory() as folder:
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = _session(prepared, provider, options)
        _step(session, inputs)()
        events = [event.get("args", {}) for event in json.loads(Path(session.end_profiling()).read_text())]
    placed = {(event["provider"], event["op_name"]) for event in events if "provider" in event}
    heavy = sorted(operator for where, operator in placed if where == _CPU and _HEAVY_OPERATOR.search(operator))
    if heavy or all(where != provider for where, _ in placed):
        raise ModelError(
            f"{provider} leaves {', '.join(heavy) or 'the whole model'} to the CPU, so the result is not its own. "
            "Use another --provider or --precision."
        )


def _example(session: Any, reference: Reference, request: ModelRequest) -> dict[str, Array]:
    """An export for any batch size takes rows of the reference's inputs; another takes them as they are."""
    declared = session.get_inputs()
    if len(declared) != len(reference.inputs):
        raise ModelError(f"The export of {request.model} dropped an input that the model does not use. Leave it out.")
    rows = range(request.batch_size or 1)
    return {
        value.name: array if value.shape == list(array.shape) else array.take(rows, axis=0, mode="wrap")
        for value, array in zip(declared, reference.inputs, strict=True)
    }


def _step(session: Any, inputs: Mapping[str, Array]) -> Callable[[], Any]:
    if not any("bfloat16" in value.type for value in (*session.get_inputs(), *session.get_outputs())):
        return partial(session.run, None, dict(inputs))
    # numpy has no bfloat16 that onnxruntime knows.
    value = onnxruntime.OrtValue
    values = {
        name: value.ortvalue_from_numpy_with_onnx_type(array, _BFLOAT16)
        if array.dtype.name == "bfloat16"
        else value.ortvalue_from_numpy(array)
        for name, array in inputs.items()
    }
    return partial(session.run_with_ort_values, None, values)


def _predict(session: Any, names: Sequence[str], arrays: Sequence[Array]) -> Array:
    outputs = [output.name for output in session.get_outputs()]
    main = "logits" if "logits" in outputs else outputs[0]
    return np.asarray(session.run([main], dict(zip(names, arrays, strict=True)))[0])


def _resident_step(session: Any, inputs: Mapping[str, Array], index: int) -> Callable[[], None]:
    binding = session.io_binding()
    for name, array in inputs.items():
        binding.bind_ortvalue_input(name, onnxruntime.OrtValue.ortvalue_from_numpy(array, "cuda", index))
    for output in session.get_outputs():
        binding.bind_output(output.name, "cuda", index)

    def step() -> None:
        session.run_with_iobinding(binding)
        binding.synchronize_outputs()

    return step


def _device_index(request: ModelRequest) -> int:
    return int((request.device or "").partition(":")[2])


def _gpu(request: ModelRequest) -> Gpu | None:
    gpus, index = visible_gpus(os.environ), _device_index(request)
    return gpus[index] if index < len(gpus) else None
