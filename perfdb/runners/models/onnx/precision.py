"""From an fp32 ONNX file to fp16 or dynamic int8."""

import logging
import warnings
from pathlib import Path

import onnx

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.loading.stored_form import stored_form
from perfdb.runners.models.request import ModelRequest

_INT8_OPERATORS = ["MatMul", "Gemm", "Conv", "LSTM", "Attention"]


def weight_files(source: Path) -> list[Path]:
    """The files beside a model that hold its weights."""
    graph = onnx.load(source, load_external_data=False).graph
    places = {entry.value for tensor in graph.initializer for entry in tensor.external_data if entry.key == "location"}
    return [source.parent / place for place in sorted(places)]


def convert(source: Path, request: ModelRequest, target: Path) -> None:
    """Write the model in the request's precision. Its inputs and outputs keep their types."""
    model = onnx.load(source)
    # Both converters change tensors without changing the shapes and types that the exporter noted for them.
    del model.graph.value_info[:]
    # The quantiser advises a pre-processing step on the root logger, for every model.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            (_to_int8 if request.precision == "int8" else _to_fp16)(model, target)
    finally:
        logging.disable(logging.NOTSET)
    if stored_form(target).precision != request.precision:
        raise ModelError(f"{request.model} has no weights that {request.precision} would change. Use fp32.")


def _to_int8(model: onnx.ModelProto, target: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # Older releases have ConvInteger for unsigned weights only.
    convolves = any(node.op_type == "Conv" for node in model.graph.node)
    weights = QuantType.QUInt8 if convolves else QuantType.QInt8
    # On x86 without VNNI, products with full signed bytes overflow. Seven bits everywhere keep machines comparable.
    quantize_dynamic(
        model, target, _INT8_OPERATORS, reduce_range=not convolves, weight_type=weights, use_external_data_format=True
    )


def _to_fp16(model: onnx.ModelProto, target: Path) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16

    converted = convert_float_to_float16(model, keep_io_types=True)
    onnx.save(converted, target, save_as_external_data=True, location=f"{target.name}.data")
