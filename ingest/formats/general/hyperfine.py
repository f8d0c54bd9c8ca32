"""hyperfine's `--export-json`. Each time is a process of its own, so the samples are true replicates."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.ingest.identity import derived_id
from perfdb.ingest.json_fields import list_in, numbers_in, object_in, objects_in, text_in
from perfdb.ingest.json_places import JsonPlaces
from perfdb.ingest.numbers import number_or_none
from perfdb.ingest.results import reduce, result
from perfdb.records import Result, Run
from perfdb.times import time_or_none

_FIGURES = {
    "median": "wall_time_median",
    "min": "wall_time_min",
    "max": "wall_time_max",
    "user": "cpu_time[user]",
    "system": "cpu_time[system]",
}
_COUNTERS = ("cpu_cycles", "instructions", "cache_references", "cache_misses", "branch_misses")
_OPENING = re.compile(r'"results"\s*:\s*\[\s*\{')


def _recognise(document: Document) -> bool:
    return (
        document.opening.startswith("{")
        and bool(_OPENING.search(document.opening))
        and document.mentions('"command"')
        and (document.mentions('"mean"', '"stddev"') or document.mentions('"time_wall_clock"'))
    )


def _parse(document: Document) -> Iterator[Run]:
    export, places = object_in(document.json), JsonPlaces(document.text)
    for entry in objects_in(export.get("results")):
        item = _flattened(entry) if "summary" in entry else entry
        command, line = text_in(item.get("command")), places.next("command")
        mean = number_or_none(item.get("mean"))
        if not command or mean is None:
            continue
        scanned = object_in(item.get("parameters")) or {"parameter": item.get("parameter")}
        params = {key: text for key, value in scanned.items() if (text := text_in(value))}
        failure = _failure(list_in(item.get("exit_codes")))
        yield Run(
            list(_results(item, mean, line)),
            benchmark=_template(text_in(item.get("name")) or command, params),
            params={**notes_in(object_in(item.get("environment"))), **params},
            time=time_or_none(object_in(export, "metadata").get("start_time")),
            env={"command": command},
            failure=failure,
            line=line,
            failure_line=line if failure else None,
            # hyperfine writes the whole file again after each command.
            key=f"hyperfine {derived_id(command, params, mean, item.get('user'), item.get('times'))}",
        )


def _flattened(entry: dict[str, Any]) -> dict[str, Any]:
    """An entry of hyperfine 2 under the first version's names. Its values are always in seconds and bytes."""
    measurements = objects_in(entry.get("measurements"))

    def each(quantity: str) -> list[object]:
        return [object_in(measurement, quantity).get("value") for measurement in measurements]

    return {
        **entry,
        **object_in(entry, "summary", "time_wall_clock"),
        **{mode: object_in(entry, "summary", f"time_{mode}").get("mean") for mode in ("user", "system")},
        **{counter: each(counter) for counter in _COUNTERS},
        "times": each("time_wall_clock"),
        "memory_usage_byte": each("memory_peak_resident"),
        "exit_codes": [measurement.get("exit_code", 0) for measurement in measurements],
        "parameters": {name: object_in(one).get("value") for name, one in object_in(entry, "parameters").items()},
    }


def _results(item: dict[str, Any], mean: float, line: int) -> Iterator[Result]:
    times = numbers_in(item.get("times"))
    yield result("wall_time", mean, "s", label="mean", line=line, samples=times, independent=bool(times))
    for label, metric in _FIGURES.items():
        if (value := number_or_none(item.get(label))) is not None:
            yield result(metric, value, "s", label=label, line=line)
    # Zero is what hyperfine writes where it cannot measure memory.
    if any(peaks := numbers_in(item.get("memory_usage_byte"))):
        yield result("memory_rss", reduce(peaks, "median"), "B", label="memory_usage_byte", line=line, samples=peaks)
    for counter in _COUNTERS:
        if counts := numbers_in(item.get(counter)):
            # Unlike a simulator's cycles, a processor's differ from run to run.
            figure = result(counter, reduce(counts, "mean"), line=line, samples=counts, independent=True)
            yield replace(figure, exact=False)


def _failure(exit_codes: list[Any]) -> str | None:
    failed = [code for code in exit_codes if code != 0]
    if not failed:
        return None
    ending = "was killed" if failed[0] is None else f"exited with {failed[0]}"
    return f"the command {ending} in {len(failed)} of {len(exit_codes)} runs"


def _template(command: str, params: dict[str, str]) -> str:
    """The command as it was typed, where a value's place is plain, so that a scan is one benchmark."""
    for name, value in params.items():
        edge = r"\d." if value[0].isdigit() else r"\w{}"
        parts = re.split(rf"(?<![{edge}]){re.escape(value)}(?![{edge}])", command)
        if len(parts) == 2 and any(parts):
            command = f"{{{name}}}".join(parts)
    return command


FORMAT = Format(
    name="hyperfine",
    summary="hyperfine --export-json: the wall time of each command, with every run of it",
    recognise=_recognise,
    parse=_parse,
)
