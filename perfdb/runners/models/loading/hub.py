"""`hf:NAME`: a transformers model from the Hugging Face hub or from a folder. Remote code is never run."""

import inspect
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from perfdb.runners.models.failures import ModelError, explained
from perfdb.runners.models.loading.names import DEFAULT_SEQ_LEN, IMAGE_SIDE, parse_model
from perfdb.runners.models.loading.torch_model import TorchModel, seeded, tokens
from perfdb.runners.models.request import ModelRequest
from perfdb.runners.models.timing import progress


def load_hub_model(request: ModelRequest) -> TorchModel:
    """Load a transformers model, downloading it if it is not on disk, and make inputs for it."""
    import transformers

    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    name = parse_model(request.model).location
    if name.startswith((".", "/")) and not Path(name).is_dir():
        raise ModelError(f"{name}: no such folder.")
    # Loading from the disk alone keeps the network out of load_time, and every run on one revision.
    try:
        module, seconds = _pretrained(name, local_files_only=True)
    except OSError:
        if Path(name).is_dir():
            raise
        progress("download")
        with explained(f"{name} cannot be downloaded", "Check the name, and `hf auth login` for a private model."):
            _pretrained(name)
        module, seconds = _pretrained(name, local_files_only=True)
    module.config.use_cache = False
    names, draw = _text_inputs(module, request) if module.main_input_name == "input_ids" else _images(module, request)
    env: dict[str, object] = {"transformers": transformers.__version__, "architecture": type(module).__name__}
    if revision := getattr(module.config, "_commit_hash", None):
        env["model_revision"] = revision
    return TorchModel(module, (), dict(zip(names, draw(request.batch_size or 1), strict=True)), seconds, draw, env)


def _pretrained(name: str, **options: Any) -> tuple[Any, float]:
    """As the class that it was saved from, so that it keeps its head."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False, **options)
    known = [getattr(transformers, kind, None) for kind in config.architectures or ()]
    kind: Any = next(filter(None, known), None) or transformers.MODEL_MAPPING[type(config)]
    started = time.perf_counter()
    return kind.from_pretrained(name, config=config, **options), time.perf_counter() - started


def _text_inputs(module: Any, request: ModelRequest) -> tuple[list[str], Callable[[int], list[Tensor]]]:
    config, taken = module.config, inspect.signature(module.forward).parameters
    longest = getattr(config, "max_position_embeddings", None)
    seq_len = request.input_len or request.seq_len or min(DEFAULT_SEQ_LEN, longest or DEFAULT_SEQ_LEN)
    if longest and request.seq_len and seq_len > longest > 0:
        raise ModelError(f"{request.model} takes a --seq-len of at most {longest}, not {seq_len}.")
    wanted = {
        "input_ids": True,
        "attention_mask": True,
        "token_type_ids": getattr(config, "type_vocab_size", 0) > 1,
        "decoder_input_ids": getattr(config, "is_encoder_decoder", False),
    }
    names = [name for name, needed in wanted.items() if needed and name in taken]
    vocabulary = module.get_input_embeddings().num_embeddings
    return names, lambda rows: tokens(names, rows, seq_len, vocabulary)


def _images(module: Any, request: ModelRequest) -> tuple[list[str], Callable[[int], list[Tensor]]]:
    if module.main_input_name != "pixel_values":
        raise ModelError(
            f"{request.model} takes {module.main_input_name}; perfdb makes only text and images. "
            "Use a file.py:factory that returns (model, example_inputs)."
        )
    if request.seq_len:
        raise ModelError(f"{request.model} takes images, which have no sequence length. Leave out --seq-len.")
    side = getattr(module.config, "image_size", IMAGE_SIDE)
    shape = (getattr(module.config, "num_channels", 3), *((side, side) if isinstance(side, int) else side))
    return ["pixel_values"], lambda rows: [torch.randn(rows, *shape, generator=seeded())]
