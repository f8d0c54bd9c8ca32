"""A batch of runs on its way to disk or to another process. Column by column, pickle takes a third of the time."""

import pickle
from array import array
from collections.abc import Sequence
from dataclasses import fields
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import Any

from perfdb.records import Result, Run

_MAPPINGS = ("params", "env", "origins")


def packed(runs: Sequence[Run]) -> bytes:
    """A batch of runs as bytes."""
    of_runs = _columns(Run, runs)
    of_results = _columns(Result, [result for run in runs for result in run.results])
    of_runs["results"] = list(map(len, of_runs["results"]))
    of_results["samples"] = [
        one.tobytes() if type(one) is array and one.typecode == "d" else one for one in of_results["samples"]
    ]
    empty: dict[str, str] = {}
    for name in _MAPPINGS:
        of_runs[name] = [mapping or empty for mapping in of_runs[name]]
    return pickle.dumps((of_runs, of_results), pickle.HIGHEST_PROTOCOL)


def unpacked(data: bytes) -> list[Run]:
    """The runs that `packed` was given."""
    of_runs, of_results = pickle.loads(data)
    of_results["samples"] = [array("d", one) if type(one) is bytes else one for one in of_results["samples"]]
    results = tuple(map(Result, *of_results.values()))
    of_runs["results"] = [results[start:end] for start, end in pairwise(accumulate(of_runs["results"], initial=0))]
    return list(map(Run, *of_runs.values()))


def _columns(kind: type[Run | Result], records: Sequence[Run | Result]) -> dict[str, list[Any]]:
    return {field.name: list(map(attrgetter(field.name), records)) for field in fields(kind)}
