"""The environment variables that shape a measurement. No others are logged or kept for a repeat."""

import os
from collections.abc import Mapping

LOGGED = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS"),
    *("OMP_PROC_BIND", "OMP_PLACES", "KMP_AFFINITY", "KMP_BLOCKTIME", "TF_NUM_INTRAOP_THREADS"),
    *("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"),
    *("NVIDIA_TF32_OVERRIDE", "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE"),
)
_CHOOSE_THE_CODE = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "VIRTUAL_ENV", "CONDA_PREFIX")


def shaping_variables() -> dict[str, str | None]:
    """Today's values of the variables that a repeat must share; None for one that is unset."""
    return {name: os.environ.get(name) for name in (*LOGGED, *_CHOOSE_THE_CODE)}


def environment_with(variables: Mapping[str, str | None]) -> dict[str, str]:
    """This process's environment with these variables set, or unset where None."""
    return {name: value for name, value in {**os.environ, **variables}.items() if value is not None}
