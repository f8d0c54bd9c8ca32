"""Inputs for an ONNX file, made from the names, shapes and types that it declares."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.loading.names import DEFAULT_SEQ_LEN, IMAGE_SIDE
from perfdb.runners.models.request import ModelRequest
from perfdb.runners.models.scoring import Array

_DTYPES = {"float": "float32", "double": "float64", "string": "object"}
_CHANNELS = 3
_TOKEN_IDS = 100
"""Below the size of any real vocabulary. Other whole numbers are 0 or 1, which nearly any table can be indexed by."""


def made_inputs(declared: Sequence[Any], request: ModelRequest) -> dict[str, Array]:
    """Make seeded random values for the inputs that a session declares."""
    shaped = [value for value in declared if value.shape]
    batch_axis = next((axis for value in shaped[:1] for axis, size in enumerate(value.shape) if _is_batch(size)), 0)
    if shaped and isinstance(fixed := shaped[0].shape[batch_axis], int) and fixed != request.batch_size:
        raise ModelError(
            f"{request.model} is fixed at --batch-size {fixed}, not {request.batch_size}. Export it with a free axis."
        )
    if not shaped and request.batch_size != 1:
        raise ModelError(f"{request.model} has no batch axis. Leave out --batch-size.")
    if request.seq_len:
        _check_seq_len(shaped, request)
    generator = np.random.default_rng(0)
    return {value.name: _filled(value, _shape(value, request), generator) for value in declared}


def _is_batch(size: object) -> bool:
    return isinstance(size, str) and ("batch" in size.lower() or size.lower() in ("n", "b", "bs"))


def _role(shape: Sequence[object], axis: int) -> str:
    """What an axis that has no fixed size stands for."""
    name = str(shape[axis] or "").lower()
    if _is_batch(name) or (axis == 0 and not any(map(_is_batch, shape))):
        return "batch"
    if "past" in name and "+" not in name:
        return "past"
    if "channel" in name:
        return "channels"
    if re.search("seq|length|time|token", name) or len(shape) < 4:
        return "sequence"
    return "channels" if axis == 1 and not any(size in (1, 3) for size in shape[2:]) else "side"


def _shape(value: Any, request: ModelRequest) -> list[int]:
    sizes = {
        "batch": request.batch_size or 1,
        "sequence": request.seq_len or DEFAULT_SEQ_LEN,
        "past": 0,
        "channels": _CHANNELS,
        "side": IMAGE_SIDE,
    }
    return [size if isinstance(size, int) else sizes[_role(value.shape, axis)] for axis, size in enumerate(value.shape)]


def _check_seq_len(shaped: Sequence[Any], request: ModelRequest) -> None:
    free = [(value.shape, axis) for value in shaped for axis, size in enumerate(value.shape) if type(size) is not int]
    fixed = next((value.shape[1] for value in shaped if len(value.shape) in (2, 3)), None)
    if fixed != request.seq_len and not any(_role(shape, axis) == "sequence" for shape, axis in free):
        shapes = ", ".join(f"{value.name} {value.shape}" for value in shaped)
        raise ModelError(f"{request.model} has no free sequence axis ({shapes}). Leave out --seq-len.")


def _filled(value: Any, shape: list[int], generator: np.random.Generator) -> Array:
    kind, name = re.fullmatch(r"tensor\((\w+)\)", value.type), value.name.lower()
    if not kind or not re.fullmatch(r"float|double|float16|bfloat16|bool|string|u?int(8|16|32|64)", kind[1]):
        raise ModelError(f"The input {value.name} is a {value.type}, which perfdb cannot make.")
    if kind[1] == "bfloat16":
        import ml_dtypes

        return generator.standard_normal(shape).astype(ml_dtypes.bfloat16)
    dtype = np.dtype(_DTYPES.get(kind[1], kind[1]))
    if dtype.kind == "O":
        return np.full(shape, "text", dtype)
    if "mask" in name or dtype.kind == "b":
        return np.full(shape, "cache" not in name, dtype)
    if dtype.kind == "f":
        return generator.standard_normal(shape).astype(dtype)
    if "position" in name and shape:
        return np.broadcast_to(np.arange(shape[-1]), shape).astype(dtype, order="C")
    if re.search("type|segment", name):
        return np.zeros(shape, dtype)
    wide = dtype.itemsize == 1 or "input_ids" in name
    return generator.integers(_TOKEN_IDS if wide else 2, size=shape).astype(dtype)
