"""Inputs for a model that comes without any. The run's env shows what was chosen."""

import torch
from torch import Tensor, nn

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.labelled import read_arrays
from perfdb.runners.models.loading.names import DEFAULT_SEQ_LEN, IMAGE_SIDE
from perfdb.runners.models.loading.torch_model import seeded, tokens
from perfdb.runners.models.request import ModelRequest


def guessed_inputs(module: nn.Module, request: ModelRequest) -> tuple[Tensor, ...]:
    """Make inputs from the first rows of the labelled file, else to fit the first layer that has weights."""
    rows, seq_len = request.batch_size or 1, request.seq_len
    if request.labels and not seq_len:
        arrays = read_arrays(request.labels)[0].values()
        return tuple(torch.tensor(array.take(range(rows), axis=0, mode="wrap")) for array in arrays)
    layer = next((layer for layer in module.modules() if list(layer.parameters(recurse=False))), None)
    kind = getattr(layer, "original_name", type(layer).__name__)
    shape = next(layer.parameters()).shape if layer is not None else torch.Size()
    if kind == "Embedding":
        return tuple(tokens(["input_ids"], rows, seq_len or DEFAULT_SEQ_LEN, shape[0]))
    if kind == "Linear":
        return (torch.randn((rows, seq_len, shape[1]) if seq_len else (rows, shape[1]), generator=seeded()),)
    if kind == "Conv2d" and not seq_len:
        channels = shape[1] * getattr(layer, "groups", 1)
        return (torch.randn(rows, channels, IMAGE_SIDE, IMAGE_SIDE, generator=seeded()),)
    raise ModelError(
        f"{request.model} does not say what it takes. Use a file.py:factory that returns (model, example_inputs)."
    )
