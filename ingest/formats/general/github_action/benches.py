"""github-action-benchmark's `{name, unit, value}` objects, which its custom JSON and its `data.js` share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from perfdb.ingest.formats.general.free_units import direction_of, go_metric
from perfdb.ingest.results import result
from perfdb.ingest.structured.json_fields import text_in
from perfdb.ingest.structured.json_line_numbers import JsonPlaces
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Better, Result, Run
from perfdb.terms.units import base_unit

_BIGGER_IS_BETTER = ("pytest", "benchmarkjs", "customBiggerIsBetter")
_SMALLER_IS_BETTER = (
    *("cargo", "go", "googlecpp", "catch2", "julia", "jmh", "benchmarkdotnet", "benchmarkluau"),
    "customSmallerIsBetter",
)
_METRICS = {"B": "size", "B/s": "bandwidth"}


def runs_of(benches: Sequence[dict[str, Any]], tool: str, places: JsonPlaces) -> Iterator[Run]:
    """A run for each name. One that follows itself is a repeat; one that comes back later is numbered."""
    runs = [run for bench in benches if (run := _run(bench, tool, places.next("name")))]
    seen: Counter[str] = Counter()
    previous = ""
    for run in _joined(runs) if tool == "go" else runs:
        seen[run.benchmark] += run.benchmark != previous
        previous = run.benchmark
        yield replace(run, params={"occurrence": seen[previous]}) if seen[previous] > 1 else run


def _run(bench: dict[str, Any], tool: str, line: int) -> Run | None:
    name, unit, value = text_in(bench.get("name")), text_in(bench.get("unit")), bench.get("value")
    number = number_or_none(value)
    if not name or number is None or (tool == "googlecpp" and name.endswith(("_stddev", "_cv", "_BigO", "_RMS"))):
        return None
    printed = value.strip() if isinstance(value, str) else number
    if tool != "go":
        return Run([_result(printed, unit, tool, name, line)], benchmark=name, line=line)
    # The first bench of a Go line has the rest of that line for its unit.
    words = unit.split() or [""]
    pairs = [(words[0], printed), *zip(words[2::2], words[1::2], strict=False)]
    results = [_go_result(cell, unit, line) for unit, cell in pairs if number_or_none(cell) is not None]
    return Run(results, benchmark=name, line=line)


def _result(value: str | float, unit: str, tool: str, name: str, line: int) -> Result:
    """The action applies one direction to a whole suite, so a unit that is clear comes first."""
    of_tool: Better | None = "higher" if tool in _BIGGER_IS_BETTER else "lower" if tool in _SMALLER_IS_BETTER else None
    stored = base_unit(unit)[0]
    metric = _METRICS.get(stored, "throughput" if stored.endswith("/s") else "value")
    if stored == "s":
        metric = "latency" if "/" in unit or (of_tool and not tool.startswith("custom")) else "time"
    return result(metric, value, unit, label=name, line=line, better=direction_of(unit) or of_tool)


def _go_result(value: str | float, printed_unit: str, line: int) -> Result:
    metric, unit, better = go_metric(printed_unit)
    return result(metric or "value", value, unit, label=printed_unit, line=line, better=better or "lower")


def _joined(runs: Sequence[Run]) -> list[Run]:
    """The benches `Name`, `Name - ns/op` and `Name - B/op` are one line of Go's, and so one run."""
    joined: list[Run] = []
    apart: set[str] = set()
    for run in runs:
        figure = run.results[0]
        name = run.benchmark.removesuffix(f" - {figure.label}")
        if name == run.benchmark or not joined or joined[-1].benchmark != name or figure.label in apart:
            joined.append(replace(run, benchmark=name))
            apart = set()
        elif all(known.label != figure.label for known in joined[-1].results):
            joined[-1] = replace(joined[-1], results=[*joined[-1].results, figure])
        if name != run.benchmark:
            apart.add(figure.label)
    return joined
