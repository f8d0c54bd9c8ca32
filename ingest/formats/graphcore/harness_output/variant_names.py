"""A variant's benchmark and params, for the files that print only its name."""

import re
from collections.abc import Mapping
from dataclasses import replace

from perfdb.ingest.formats.graphcore import platform
from perfdb.ingest.formats.graphcore.spec import Variant
from perfdb.records import Origin, Run

_NUMERIC_PARAM = re.compile(r"_([A-Za-z]+(?:_[A-Za-z]+){0,5})_(\d+(?:\.\d+)?)(?=_|$)")


def named_run(name: str, benchmark: str, variants: Mapping[str, Variant]) -> Run:
    """A run with no results yet, with the benchmark and params that a variant's name and its spec give."""
    run = Run(benchmark=name, backend=platform.BACKEND, hardware=platform.HARDWARE)
    if known := variants.get(name):
        return replace(run, benchmark=known.benchmark, params=known.params)
    if params := _params_in(name, benchmark):
        return replace(run, benchmark=benchmark, params=params, origins=dict.fromkeys(params, Origin.INFERRED))
    return run


def _params_in(variant: str, benchmark: str) -> dict[str, str]:
    """A variant's name ends in `_<name>_<value>` pairs, which only numeric values let one take apart."""
    pairs = variant.removeprefix(benchmark) if benchmark and variant.startswith(benchmark) else ""
    return {} if _NUMERIC_PARAM.sub("", pairs) else dict(_NUMERIC_PARAM.findall(pairs))
