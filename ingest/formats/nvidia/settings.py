"""A script's arguments, and what they say of the run. Each model spells the same few settings its own way."""

import re
from collections.abc import Mapping

from perfdb.ingest.formats.stated_settings import other_settings
from perfdb.ingest.text.arguments import keywords_of
from perfdb.records import Param
from perfdb.terms.params import param_value, precision_name

_BATCH_SIZES = {
    "train": ("train_batch_size", "batch_size", "local_batch_size", "global_batch_size"),
    "infer": ("predict_batch_size", "batch_size", "eval_batch_size", "val_batch_size", "test_batch_size"),
    "": ("batch_size", "train_batch_size"),
}
_LENGTHS = ("tgt_len", "max_seq_length")
_DEVICES = ("world_size", "num_gpus", "gpu_count", "n_gpu", "gpus")
_SWITCHES = {"fp16": "fp16", "use_fp16": "fp16", "amp": "amp", "amp_run": "amp", "use_amp": "amp", "use_tf_amp": "amp"}
_MODELS = ("arch", "model_name", "package", "model")
_BACKEND_SIGNS = {
    "tensorflow": ("use_xla", "xla", "horovod", "use_tf_amp"),
    "torch": ("local_rank", "cuda", "no_cuda", "cudnn_benchmark", "torchscript"),
}
_TRANSFORMER_XL_SIZES = {(16, 512): "transformer-xl-base", (18, 1024): "transformer-xl-large"}

WORK_KEYS = frozenset((*_BATCH_SIZES["train"], *_BATCH_SIZES["infer"], *_LENGTHS, *_DEVICES, *_SWITCHES, "precision"))
"""The settings that become params."""


class ScriptArguments:
    """The arguments that a log has shown so far. A later value replaces an earlier one."""

    def __init__(self) -> None:
        self._values: dict[str, Param | None] = {}

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str) -> Param | None:
        """An argument's value; None if it was not stated."""
        return self._values.get(key)

    def update(self, arguments: Mapping[str, object]) -> None:
        """Take in arguments by name."""
        for key, value in arguments.items():
            if key == "Config":
                self.read_namespace(str(value[0] if isinstance(value, list) and value else value))
            elif key == "model_name" and str(value).endswith("_PyT"):
                # The name of the package, which holds WaveGlow as well as Tacotron 2.
                self._values["package"] = str(value)
            else:
                stated = isinstance(value, str | int | float) and value not in ("None", "")
                self._values[key.lower().replace(" ", "_")] = param_value(value) if stated else None

    def read_namespace(self, text: str) -> None:
        """Take in argparse's `Namespace(batch_size=8, math='fp16')`."""
        self.update({key: value for key, value in keywords_of(text).items() if key != "Config"})

    def count(self, *keys: str) -> int | None:
        """The first of these that is a positive whole number."""
        values = (self._values.get(key) for key in keys)
        return next((value for value in values if type(value) is int and value > 0), None)

    def batch_size(self, mode: str) -> int | None:
        """The batch size for `train` or `infer`, under whichever name the script has for it."""
        return self.count(*_BATCH_SIZES[mode])

    def params(self, mode: str) -> dict[str, Param]:
        """The arguments that define the work, under their shared names."""
        found = {
            "mode": mode,
            "batch_size": self.batch_size(mode),
            "precision": self._precision(),
            "seq_len": self.count(*_LENGTHS),
            "devices": self._devices(),
            "type": self.get("type") if self.is_transformer_xl else None,
            "split": "valid" if self.get("split") == "valid" else None,
        }
        return {key: value for key, value in found.items() if value}

    def env(self) -> dict[str, str]:
        """Every argument that is no param."""
        return other_settings(self._values, less=WORK_KEYS)

    @property
    def is_transformer_xl(self) -> bool:
        """Whether these are Transformer-XL's arguments."""
        return "mem_len" in self and "tgt_len" in self

    @property
    def mode(self) -> str:
        """`train` or `infer` where an argument says so, else empty."""
        stated = str(self.get("mode") or self.get("exec_mode") or "").lower()
        if "train" in stated or self.get("do_train") is True:
            return "train"
        infers = self.get("evaluate") is True or self.get("do_predict") is True
        return "infer" if infers or re.search("infer|eval|test|predict", stated) else ""

    @property
    def model(self) -> str:
        """The model's name, where one is stated. `model` is as often the path of a checkpoint."""
        names = (self.get(key) for key in _MODELS)
        name = next((name for name in names if isinstance(name, str) and re.fullmatch(r"[\w-]+(?:\.\d)?", name)), "")
        return name.removesuffix("_PyT").lower()

    @property
    def transformer_xl_model(self) -> str:
        """Transformer-XL's name with its size, which the layers and their width tell."""
        return _TRANSFORMER_XL_SIZES.get((self.count("n_layer") or 0, self.count("d_model") or 0), "transformer-xl")

    @property
    def backend(self) -> str:
        """The framework, known by arguments that only its scripts have; empty if there are none."""
        if str(self.get("package")).endswith("_PyT"):
            return "torch"
        return next((name for name, signs in _BACKEND_SIGNS.items() if any(sign in self for sign in signs)), "")

    def _devices(self) -> int | None:
        # Each rank of a distributed BERT says that it has one GPU.
        is_rank = type(rank := self.get("local_rank")) is int and rank >= 0
        return self.count(*(key for key in _DEVICES if not (is_rank and key == "n_gpu" and self.get(key) == 1)))

    def _precision(self) -> str | None:
        for key in ("precision", "math"):
            if name := precision_name(str(self.get(key)).removeprefix("manual_")):
                return name
        # Only a true or false counts: Transformer-XL's `amp` names a library, whatever the precision.
        switches = {key: value for key in _SWITCHES if isinstance(value := self.get(key), bool)}
        if any(switches.values()):
            return next(_SWITCHES[key] for key, on in switches.items() if on)
        if switches:
            return "fp32"
        return {"O0": "fp32", "O1": "amp", "O2": "amp", "O3": "fp16"}.get(str(self.get("opt_level")))
