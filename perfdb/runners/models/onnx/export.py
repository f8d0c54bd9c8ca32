"""From a torch model to an ONNX file, and the fingerprint that tells when that must be done again."""

import hashlib
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from perfdb.runners.models.loading.load import load_model
from perfdb.runners.models.loading.source_tree import users_files
from perfdb.runners.models.loading.torch_model import Flattened, TorchModel, as_array
from perfdb.runners.models.request import ModelRequest

_EXPORT_ROWS = 2
"""torch.export takes an axis of length 1 to be fixed."""


class _Recorder(TorchDispatchMode):
    """Digests each operation of a call: its name, its options, which tensors it takes, and those from outside."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.total = hashlib.sha256()
        self._numbers = torch.utils.weak.WeakTensorKeyDictionary()
        self._count = 0

    def __torch_dispatch__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        self.total.update(repr((str(func), pytree.tree_map_only(Tensor, self.describe, (args, kwargs)))).encode())
        output = func(*args, **(kwargs or {}))
        pytree.tree_map_only(Tensor, self._number, output)
        return output

    def describe(self, tensor: Tensor) -> object:
        if tensor not in self._numbers:
            self._number(tensor)
            self.total.update(as_array(tensor).tobytes())
        return self._numbers[tensor], tensor.dtype, tuple(tensor.shape)

    def _number(self, tensor: Tensor) -> None:
        self._numbers[tensor] = self._count = self._count + 1


def exportable(request: ModelRequest) -> TorchModel:
    """Load the model with the inputs to export it on. One that takes any batch size is exported once for all."""
    model = load_model(request)
    return model.on(model.draw(_EXPORT_ROWS)) if model.draw else model


def fingerprint(model: TorchModel) -> tuple[list[object], list[Path]]:
    """The facts and source files that decide the export. One call is recorded, to catch weights and settings too."""
    with torch.no_grad(), _Recorder() as recorder:
        inputs = [recorder.describe(tensor) for tensor in model.tensors]
        outputs = [recorder.describe(tensor) for tensor in Flattened(model)(*model.tensors)]
    sources = sorted(users_files(), key=lambda path: path.parts[::-1])
    return [recorder.total.hexdigest(), model.names, inputs, outputs, bool(model.draw)], sources


def export(model: TorchModel, reference_name: str, target: Path) -> None:
    """Write the model as ONNX, and beside it the torch outputs that `agreement` is measured against."""
    model.reference().save(target.with_name(reference_name))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    inputs, path = tuple(model.tensors), str(target)
    names: dict[str, Any] = {"input_names": model.names, "output_names": ["main_output"]}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        if isinstance(model.module, torch.jit.ScriptModule):
            # Only the older exporter reads TorchScript.
            torch.onnx.export(model.module, inputs, path, dynamo=False, **names)
            return
        shapes = (tuple({0: "batch"} for _ in inputs),) if model.draw else None
        torch.onnx.export(Flattened(model), inputs, path, dynamo=True, dynamic_shapes=shapes, verbose=False, **names)
