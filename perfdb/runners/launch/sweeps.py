"""Launches from what a user asks for: one for a command, and one for each point of a model's sweep."""

import math
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from itertools import product
from pathlib import Path
from typing import Any

from perfdb.errors import UsageError
from perfdb.records import Param
from perfdb.runners.launch.cluster_request import ClusterRequest
from perfdb.runners.launch.launch import Launch
from perfdb.runners.launch.masking import shown_words
from perfdb.runners.launch.variables import environment_with
from perfdb.runners.launch.words import option_words
from perfdb.runners.models import request as models
from perfdb.runners.models.request import ModelRequest
from perfdb.safety.text import plain
from perfdb.terms.params import normal_params, param_text

Axis = str | int | Sequence[str | int] | None
"""One value, a list, or values with commas between."""

_COUNTS = ("batch_size", "seq_len", "input_len", "output_len", "threads")
AXES = (*_COUNTS, "precision", "device", "provider", "mode", "compile", "l2_cache")
_FLAGS = {"warmup_seconds": "--warmup-time", "measure_seconds": "--measure-time"}


def command_launch(
    folder: Path,
    argv: Sequence[str],
    benchmark: str,
    backend: str | None,
    params: Mapping[str, Param],
    hardware: str | None,
    format: str | None,
) -> Launch:
    """The launch of `run command`."""
    example = "perfdb run command --benchmark train -- python train.py"
    if isinstance(argv, str) or not argv or not argv[0]:
        raise UsageError(f"Give the command, word by word, after --, as in: {example}")
    argv = list(map(str, argv))
    if not (benchmark := plain(benchmark).strip()):
        raise UsageError(f"Name the benchmark, as in: {example}")
    params = normal_params(params)
    named = {"--benchmark": benchmark, "--backend": backend, "--hardware": hardware, "--as": format}
    pairs = [f"{key}={param_text(value)}" for key, value in params.items()]
    words = ["run", "command", *option_words({**named, "--param": pairs}), "--", *argv]
    return Launch(tuple(argv), str(folder.resolve()), benchmark, tuple(words), backend or "", params, hardware, format)


def model_launches(
    folder: Path, backend: str, model: str, settings: Mapping[str, Any], *, in_checkout: bool
) -> list[Launch]:
    """A launch for each combination of the settings, which are named as a request's fields and None if not given.

    Two spellings of one combination count once.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    values = {name: _values(name, value) if name in AXES else [value] for name, value in given.items()}
    found: dict[tuple[object, ...], Launch] = {}
    for point in product(*values.values()):
        request = ModelRequest(backend, model, **dict(zip(values, point, strict=True)))
        models.check(request, folder if in_checkout else None)
        settled = models.settled(request, folder)
        benchmark, stack, params = models.identity(settled, folder)
        device = {"cpu": "CPU", "cuda": "GPU", "mps": "GPU"}.get(str(settled.device).partition(":")[0])
        argv, words = tuple(models.command(request)), _model_words(request)
        launch = Launch(argv, str(folder.resolve()), benchmark, words, stack, params, device, wall_time=False)
        found.setdefault((settled,), launch)
    return list(found.values())


def with_shared_options(
    launches: Sequence[Launch],
    root: Path,
    timeout: float | None,
    setup: str | None,
    carry: Sequence[str],
    cluster: ClusterRequest | None = None,
) -> list[Launch]:
    """Apply the options that every kind of launch takes. One left out changes nothing; the shorter time-out holds."""
    if not launches:
        raise UsageError("There is nothing to launch.")
    if timeout is not None and not 0 < timeout < math.inf:
        raise UsageError(f"--timeout is a number of seconds above 0, not {timeout:g}.")
    return [
        replace(
            launch,
            timeout=min(filter(None, (timeout, launch.timeout)), default=None),
            cluster=cluster or launch.cluster,
            setup=setup or launch.setup,
            carry=tuple(_carried(Path(launch.folder), root, path) for path in carry) or launch.carry,
        )
        for launch in launches
    ]


def check_runs(runs: int) -> None:
    """Raise an error if `--runs` is out of range."""
    if not 1 <= runs <= 10_000:
        raise UsageError(f"--runs is a number of processes from 1 to 10,000, not {runs}.")


def check_program(launch: Launch, *, in_checkout: bool) -> None:
    """Refuse a program that does not exist, so that a typo is not stored as a failed run."""
    program = launch.argv[0]
    # A suite goes on past one entry's fault, and a cluster's nodes have programs of their own.
    if launch.setup or launch.variant or launch.cluster or (os.sep in program and not in_checkout):
        return
    path = environment_with(launch.variables).get("PATH")
    if not shutil.which(str(Path(launch.folder, program)) if os.sep in program else program, path=path):
        if Path(launch.folder, program).is_file():
            raise UsageError(f"{program} cannot be run by that name. Name its interpreter, or use ./ and chmod +x.")
        advice = " For a shell command, use: -- sh -c 'COMMAND'" if re.search(r"[\s=]", program) else ""
        raise UsageError(f"{shown_words([program])}: there is no such program.{advice}")


def _carried(folder: Path, root: Path, written: str) -> str:
    given = Path(os.path.normpath(folder / written))
    path = given.parent.resolve() / given.name
    if not os.path.lexists(path):
        raise UsageError(f"--carry {written}: there is no such file or folder.")
    if root not in path.parents or ".git" in path.relative_to(root).parts:
        raise UsageError(f"--carry {written}: name a file or folder inside {root}. Others are used where they are.")
    return str(path)


def _values(name: str, axis: Axis) -> list[Any]:
    parts = str(axis).split(",") if isinstance(axis, str | int) else [str(part) for part in axis or ()]
    parts = [part.strip() for part in parts if part.strip()]
    if not parts or (name in _COUNTS and not all(re.fullmatch(r"-?[0-9]{1,12}", part) for part in parts)):
        kind = "whole numbers, such as 1,2,4" if name in _COUNTS else "a value, or several with commas between"
        raise UsageError(f"{_flag(name)} takes {kind}; got {axis or 'nothing'}.")
    return [int(part) for part in parts] if name in _COUNTS else parts


def _model_words(request: ModelRequest) -> tuple[str, ...]:
    options = [(field.name, getattr(request, field.name), field.default) for field in fields(request)]
    given = {_flag(name): str(value) for name, value, default in options[2:] if value != default}
    return "run", request.backend, request.model, *option_words(given)


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")
