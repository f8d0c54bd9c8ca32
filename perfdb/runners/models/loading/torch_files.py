"""Exported torch files. Nothing here unpickles arbitrary objects."""

import os
import time
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from perfdb.runners.models.failures import ModelError, explained
from perfdb.runners.models.loading.guessed_inputs import guessed_inputs
from perfdb.runners.models.loading.torch_model import TorchModel, resized
from perfdb.runners.models.request import ModelRequest

_FACTORY_ADVICE = "If you trust it, load it in a file.py:factory."
_CODE_IN_PT2 = ("custom_obj_", "opaque_obj_", "aotinductor/")
"""Members that torch.export.load unpickles or links by itself, whatever torch.load is told."""
_ONLY_WEIGHTS = "TORCH_FORCE_WEIGHTS_ONLY_LOAD"


def load_pt2(request: ModelRequest) -> TorchModel:
    """Load a file from `torch.export.save`, with the example inputs saved in it."""
    members = _members(request.model)
    if not any(name.endswith(".json") for name in members):
        raise ModelError(f"{request.model} was not written by torch.export.save.")
    if any(mark in name for name in members for mark in _CODE_IN_PT2):
        raise ModelError(f"{request.model} holds pickled objects or compiled code. {_FACTORY_ADVICE}")
    started = time.perf_counter()
    with _only_weights(), explained(f"{request.model} cannot be loaded as plain tensors", _FACTORY_ADVICE):
        program = torch.export.load(request.model)
    module = program.module()
    if not program.example_inputs:
        raise ModelError(f"{request.model} was saved without example inputs. Give them in a file.py:factory.")
    args, kwargs = program.example_inputs
    model = TorchModel(module, args, kwargs, time.perf_counter() - started)
    nodes = [node for node in program.graph.nodes if node.name in program.graph_signature.user_inputs]
    shapes = [
        node.meta["val"].shape for node in nodes if node.op == "placeholder" and hasattr(node.meta["val"], "shape")
    ]
    _check_fixed(request, "--batch-size", request.batch_size, next((shape[0] for shape in shapes if shape), None))
    if request.seq_len:
        model = _lengthened(model, shapes, request)
    return resized(model, request.batch_size or 1)


def load_torchscript(request: ModelRequest) -> TorchModel:
    """Load a TorchScript file, and guess its inputs."""
    if not any(name.endswith("/constants.pkl") for name in _members(request.model)):
        raise ModelError(
            f"{request.model} is not TorchScript. If torch.save wrote it, it is a pickle, which can run any code. "
            f"{_FACTORY_ADVICE}"
        )
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        module = torch.jit.load(request.model, map_location="cpu")  # type: ignore[no-untyped-call]
    seconds = time.perf_counter() - started
    return TorchModel(module, guessed_inputs(module, request), {}, seconds)


def _members(path: str) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return [name.lower() for name in archive.namelist()]
    except zipfile.BadZipFile:
        return []


@contextmanager
def _only_weights() -> Iterator[None]:
    earlier = os.environ.get(_ONLY_WEIGHTS, "0")
    os.environ[_ONLY_WEIGHTS] = "1"
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        os.environ[_ONLY_WEIGHTS] = earlier


def _check_fixed(request: ModelRequest, flag: str, wanted: int | None, size: object) -> None:
    if isinstance(size, int) and size != wanted:
        raise ModelError(f"{request.model} is fixed at {flag} {size}, not {wanted}. Export it with a dynamic axis.")


def _lengthened(model: TorchModel, shapes: list[torch.Size], request: ModelRequest) -> TorchModel:
    """Repeats or cuts the example along its second axis, where that is dynamic."""
    seconds = [shape[1] for shape in shapes if len(shape) > 1]
    if not seconds:
        raise ModelError(f"{request.model} has no sequence axis. Leave out --seq-len.")
    _check_fixed(request, "--seq-len", request.seq_len, seconds[0])
    places = torch.arange(request.seq_len or 1)
    return model.on(
        [
            tensor[:, places % tensor.shape[1]] if len(shape) > 1 and not isinstance(shape[1], int) else tensor
            for tensor, shape in zip(model.tensors, shapes, strict=True)
        ]
    )
