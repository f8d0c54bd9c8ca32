"""What is kept of the environment: a fixed list of variables, and never a secret."""

import os
import re
from collections.abc import Mapping, Sequence

LOGGED = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS"),
    *("OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "KMP_BLOCKTIME", "TF_NUM_INTRAOP_THREADS"),
    *("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "NVIDIA_TF32_OVERRIDE"),
)
_CHOOSE_THE_CODE = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "VIRTUAL_ENV", "CONDA_PREFIX")
_HIDDEN = "***"
_SECRET_NAME = r"[\w-]*?(?:token|secret|password|passwd|(?:api|access|private)[_-]?key|credentials?)"
_SECRET_VARIABLE = re.compile(rf"{_SECRET_NAME}(?:_\w+)?|\w+_(?:KEY|PASS|PAT|AUTH)", re.IGNORECASE)
_SECRET_OPTION = re.compile(rf"--{_SECRET_NAME}", re.IGNORECASE)
_SECRET_VALUE = re.compile(
    rf"((?<![\w-])(?:{_SECRET_NAME}=|--{_SECRET_NAME} +|Bearer +))(?![$\d-]\w{{0,5}}\b|\$)[^\s'\"&;]+"
    r"|(://[^\s/:@]*:)[^\s/@]+(?=@)",
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8


def shaping_variables() -> dict[str, str | None]:
    """Those that a repeat needs as they are now; None for one that is unset."""
    return {name: os.environ.get(name) for name in (*LOGGED, *_CHOOSE_THE_CODE)}


def environment_with(variables: Mapping[str, str | None]) -> dict[str, str]:
    return {name: value for name, value in {**os.environ, **variables}.items() if value is not None}


def without_secrets(words: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """A command as it may be logged. The shell has put the value of `$HF_TOKEN` in it before perfdb sees it."""
    secrets = [
        value
        for name, value in environment.items()
        if len(value) >= _SHORTEST_SECRET and _SECRET_VARIABLE.fullmatch(name)
    ]
    found = []
    for before, word in zip(["", *words], words, strict=False):
        for secret in sorted(secrets, key=len, reverse=True):
            word = word.replace(secret, _HIDDEN)
        if _SECRET_OPTION.fullmatch(before) and not word.startswith("-") and not word.isdigit():
            word = _HIDDEN
        found.append(_SECRET_VALUE.sub(lambda match: (match[1] or match[2]) + _HIDDEN, word))
    return found
