"""`file.py:factory`: a function of the user's that returns a model and example inputs."""

import inspect
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from perfdb.errors import suggestion
from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.loading.guessed_inputs import guessed_inputs
from perfdb.runners.models.loading.names import DEFAULT_SEQ_LEN, parse_model
from perfdb.runners.models.loading.source_tree import import_file, refuse_other_trees
from perfdb.runners.models.loading.torch_model import TorchModel, resized
from perfdb.runners.models.request import ModelRequest

_INPUT_NAMES = ("inputs", "example_inputs", "example_input_array")


class _Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.forward = function


def load_factory(request: ModelRequest) -> TorchModel:
    """Import the user's file, call its function, and size the inputs to the request."""
    name, batch_size = parse_model(request.model), request.batch_size or 1
    names = vars(import_file(Path(name.location)))
    if not callable(factory := names.get(name.factory)):
        hint = suggestion(name.factory, [key for key, value in names.items() if callable(value)])
        raise ModelError(f"{name.location} has no function called {name.factory}.{hint}")
    options = {} if isinstance(factory, nn.Module) else _options(factory, request)
    started = time.perf_counter()
    module, inputs = _parts(factory if isinstance(factory, nn.Module) else factory(**options), request)
    seconds = time.perf_counter() - started
    refuse_other_trees(Path(name.location))
    if inputs is None:
        return TorchModel(module, guessed_inputs(module, request), {}, seconds)
    if request.seq_len and "seq_len" not in options:
        raise ModelError(f"{request.model} has no parameter called seq_len. Add one, or leave out --seq-len.")
    inputs = pytree.tree_map_only(np.ndarray, torch.tensor, dict(inputs) if isinstance(inputs, Mapping) else inputs)
    args = () if isinstance(inputs, dict) else tuple(inputs) if isinstance(inputs, list | tuple) else (inputs,)
    model = TorchModel(module, args, inputs if isinstance(inputs, dict) else {}, seconds)
    if "batch_size" not in options:
        return resized(model, batch_size)
    if batch_size > 1 and not any(batch_size in tensor.shape for tensor in model.tensors):
        raise ModelError(f"{request.model} takes batch_size, but no axis of its inputs is {batch_size} long.")
    return model


def _options(factory: Callable[..., Any], request: ModelRequest) -> dict[str, int]:
    parameters = inspect.signature(factory).parameters
    options = {"batch_size": request.batch_size or 1} if "batch_size" in parameters else {}
    if (length := parameters.get("seq_len")) and (request.seq_len or length.default is length.empty):
        options["seq_len"] = request.seq_len or DEFAULT_SEQ_LEN
    for name, parameter in parameters.items():
        gathers = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if parameter.default is parameter.empty and name not in options and not gathers:
            raise ModelError(f"{request.model} needs {name}, but gets only batch_size and seq_len. Give it a default.")
    return options


def _parts(made: object, request: ModelRequest) -> tuple[nn.Module, Any]:
    """The model, and its inputs if the factory gave any."""
    if isinstance(made, Mapping):
        module, inputs = made.get("model"), next((made[name] for name in _INPUT_NAMES if name in made), None)
    elif isinstance(made, list | tuple) and len(made) > 1:
        module, inputs = made[0], made[1] if len(made) == 2 else made[1:]
    else:
        module, inputs = made, next((getattr(made, name) for name in _INPUT_NAMES if hasattr(made, name)), None)
        inputs = inputs() if callable(inputs) and not isinstance(inputs, Tensor) else inputs
    if isinstance(module, nn.Module):
        return module, inputs
    if not callable(module):
        raise ModelError(f"{request.model} returns {type(made).__name__}. Return (model, example_inputs).")
    if request.precision != "fp32" or request.device != "cpu" or request.mode == "train":
        raise ModelError(f"{request.model} returns a function, whose weights are out of reach. Return an nn.Module.")
    return _Function(module), inputs
