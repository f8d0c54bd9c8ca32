"""From a model's name to a torch model in fp32, on the CPU, in evaluation mode."""

import random
import time
from contextlib import suppress
from functools import partial

import numpy as np
import torch

from perfdb.runners.models.failures import ModelError, explained
from perfdb.runners.models.loading.architectures import BertTiny, ResNet18, TransformerLm
from perfdb.runners.models.loading.factory import load_factory
from perfdb.runners.models.loading.hub import load_hub_model
from perfdb.runners.models.loading.names import DEFAULT_SEQ_LEN, parse_model
from perfdb.runners.models.loading.torch_files import load_pt2, load_torchscript
from perfdb.runners.models.loading.torch_model import TorchModel, seeded, tokens
from perfdb.runners.models.request import ModelRequest


def load_model(request: ModelRequest) -> TorchModel:
    """Load the model that a settled request names, with its inputs."""
    name = parse_model(request.model)
    loaders = {
        "built-in": _load_built_in,
        "factory": load_factory,
        "hf": load_hub_model,
        "pt2": load_pt2,
        "torchscript": load_torchscript,
    }
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    with explained(f"{request.model} cannot be loaded"):
        model = loaders[name.kind](request)
    # An exported program refuses to change its mode.
    with suppress(NotImplementedError):
        model.module.eval()
    _refuse_quantised(request, model)
    model.module.cpu().float()
    return model.on([tensor.float().cpu() if tensor.is_floating_point() else tensor.cpu() for tensor in model.tensors])


def _refuse_quantised(request: ModelRequest, model: TorchModel) -> None:
    """Refuse a model that is quantised already: it would be stored under a precision that it does not run in."""
    if any(hasattr(module, "_packed_params") for module in model.module.modules()):
        raise ModelError(f"{request.model} is quantised already. Give the fp32 model, with --precision int8.")


def _load_built_in(request: ModelRequest) -> TorchModel:
    batch_size, started = request.batch_size or 1, time.perf_counter()
    if request.model == "resnet18":
        return TorchModel(ResNet18(), tuple(_images(batch_size)), {}, time.perf_counter() - started, _images)
    module = BertTiny() if request.model == "bert-tiny" else TransformerLm()
    seconds, seq_len = time.perf_counter() - started, request.seq_len or DEFAULT_SEQ_LEN
    if seq_len > module.POSITIONS:
        raise ModelError(f"{request.model} takes a --seq-len of at most {module.POSITIONS}, not {seq_len}.")
    names = ("input_ids", "attention_mask", "token_type_ids") if isinstance(module, BertTiny) else ("input_ids",)
    draw = partial(tokens, names, seq_len=seq_len, vocabulary=module.VOCABULARY)
    return TorchModel(module, tuple(draw(batch_size)), {}, seconds, draw)


def _images(rows: int) -> list[torch.Tensor]:
    """Noise, each with a tint of its own: plain noise all looks alike to a network, and lands in one class."""
    generator = seeded()
    return [torch.randn(rows, 3, 224, 224, generator=generator) + 2 * torch.randn(rows, 3, 1, 1, generator=generator)]
