"""The files that the examples-utils harness leaves in its `--log-dir`, written from the stored runs."""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from perfdb.errors import UsageError
from perfdb.ingest.formats.graphcore.spec import variant_read_as
from perfdb.ingest.formats.graphcore.spec_metrics import spec_result
from perfdb.ingest.formats.graphcore.variant_records import COMPILE_TIME, SINGLE, SUMMARY
from perfdb.ingest.formats.own import run_marks
from perfdb.ingest.formats.own.spec_results import OWN_RUNS, without_samples
from perfdb.queries.answer import Record
from perfdb.queries.browse.export import result_record, run_record
from perfdb.runners.launch.masking import shown_words
from perfdb.runners.launch.outcomes import Outcome
from perfdb.safety.files import write_whole

_COLUMNS = ("throughput", "latency", COMPILE_TIME)
_LONGEST_NAME = 200


class ResultFiles:
    """Writes the harness's result folder. The summaries are rewritten after each process, so a crash loses none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._records: list[Record] = []
        self._used: Counter[str] = Counter()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"--log-dir {folder} cannot be made ({error.strerror}).") from None

    def add(self, outcome: Outcome, log: Path) -> None:
        """Write one process's output and record, and update the summaries."""
        name = str(outcome.launch.variant.get("name") or outcome.launch.name)
        safe = re.sub(r"[/\0]|^\.", "_", name).encode()[:_LONGEST_NAME].decode(errors="ignore")
        self._used[safe] += 1
        home = self._folder / (safe if self._used[safe] == 1 else f"{safe}.{self._used[safe]}")
        home.mkdir(exist_ok=True)
        footer = _copy_streams(log, home, self._folder / "output.log", fresh=not self._records)
        record = _record(outcome, name, footer, home)
        write_whole(home / SINGLE, _json(record))
        self._records.append(record | {OWN_RUNS: without_samples(record[OWN_RUNS])})
        grouped: dict[str, list[Record]] = {}
        for one in self._records:
            grouped.setdefault(one["benchmark_name"], []).append(one)
        write_whole(self._folder / SUMMARY, _json(grouped))
        write_whole(self._folder / "benchmark_results.csv", _csv(self._records))
        write_whole(self._folder / "benchmark_results.xml", _junit(self._records))
        write_whole(self._folder / "console.log", "".join(line for one in self._records for line in _console(one)))


def _copy_streams(log: Path, home: Path, joined: Path, *, fresh: bool) -> dict[str, Any]:
    """Copy the log's output to the harness's stdout, stderr and joined files. Returns the log's footer."""
    with ExitStack() as stack:
        lines, both = stack.enter_context(log.open("rb")), stack.enter_context(joined.open("wb" if fresh else "ab"))
        out, err = (stack.enter_context((home / name).open("wb")) for name in ("stdout", "stderr"))
        id, current = next(lines, b"").decode().removeprefix(run_marks.START), out
        switches = {(run_marks.STDOUT + id).encode(): out, (run_marks.STDERR + id).encode(): err}
        next((line for line in lines if line == f"{run_marks.OUTPUT}\n".encode()), None)
        for line in lines:
            if line == (run_marks.END + id).encode():
                break
            if line in switches:
                current = switches[line]
            elif not line.startswith(run_marks.PROGRESS.encode()):
                current.write(line)
                both.write(line)
        fields = (re.fullmatch(rb"# (\w+): (.+)\n", line) for line in lines)
        footer = {found[1].decode(): json.loads(found[2]) for found in fields if found}
        if limit := re.fullmatch(r"timed out after (\S+) s", footer.get("failure", "")):
            err.write(f"Timeout ({limit[1]})\n".encode())
            footer["exit"] = -9
    return footer


def _record(outcome: Outcome, name: str, footer: dict[str, Any], home: Path) -> Record:
    first = outcome.runs[0] if outcome.runs else None
    start, seconds, code = (first and first.time) or 0, footer.get("wall_time", 0.0), footer.get("exit", 1)
    results = _figures(outcome, exited_well=code == 0)
    return {
        "benchmark_name": outcome.launch.benchmark,
        "variant_name": name,
        "benchmark_path": outcome.launch.spec and str(outcome.launch.spec),
        "params": outcome.launch.variant.get("params", {}),
        "command": shown_words(outcome.launch.argv, outcome.launch.variables),
        "results": results,
        "exitcode": code or int(bool(outcome.failure)),
        "start_time": _local_time(start),
        "end_time": _local_time(start + seconds),
        "test_duration": str(seconds),
        "compilation_end_time": str(results[COMPILE_TIME]["mean"]),
        "log_paths": {"out": str(home / "stdout"), "err": str(home / "stderr")},
        "latest_checkpoint_path": "None",
        "sdk_path": None,
        "sdk_version": first and first.env.get("sdk_version"),
        OWN_RUNS: [
            run_record(run, outcome.log) | {"rows": [*map(result_record, run.results)] or [result_record(None)]}
            for run in outcome.runs
        ],
    }


def _figures(outcome: Outcome, *, exited_well: bool) -> dict[str, dict[str, float | None]]:
    """In the spec's own units, where it reads the output; else in perfdb's."""
    variant = variant_read_as(outcome.launch.variant)
    results = outcome.runs[0].results if outcome.runs and exited_well else ()
    found = {one.label if variant.data or one.label == COMPILE_TIME else one.metric: one.value for one in results}
    reductions = {one.name: one.reduction for one in variant.data}
    reductions |= {one.name: one.reduction for one in variant.derived}
    figures = {}
    for name, reduction in ({COMPILE_TIME: "mean"} | (reductions or dict.fromkeys(found, "mean"))).items():
        value = found.get(name, math.nan)
        scale = spec_result(name, 1.0, variant).value if name in reductions else 1
        if scale != 1:
            value = float(f"{value / scale:.15g}")
        figures[name] = {reduction: None if math.isnan(value) else value}
    return figures


def _local_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).isoformat(" ", "microseconds")


def _value(record: Record, metric: str) -> object:
    return next(iter(record["results"].get(metric, {}).values()), None)


def _json(content: object) -> str:
    return json.dumps(content, indent=2, sort_keys=True) + "\n"


def _csv(records: Sequence[Record]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(["benchmark name", "Variant name", *_COLUMNS])
    for record in records:
        names = [re.sub("^(?=[=+@-])", "'", record[key]) for key in ("benchmark_name", "variant_name")]
        writer.writerow([*names, *(_value(record, metric) for metric in _COLUMNS)])
    return text.getvalue()


def _junit(records: Sequence[Record]) -> str:
    failures = sum(bool(record["exitcode"]) for record in records)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", name="benchmarks", tests=f"{len(records)}", failures=f"{failures}"
    )
    for record in records:
        case = ElementTree.SubElement(suite, "testcase", name=record["benchmark_name"], time=record["test_duration"])
        if record["exitcode"]:
            ElementTree.SubElement(case, "failure")
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode", xml_declaration=True) + "\n"


def _console(record: Record) -> Iterator[str]:
    start, end = (f"[INFO] {record[key][:19]}: " for key in ("start_time", "end_time"))
    yield f"{start}Running variant: '{record['variant_name']}'\n"
    yield f"{end}Total runtime: {record['test_duration']} seconds\n"
    for metric in sorted(record["results"].keys() - {COMPILE_TIME}):
        value = _value(record, metric)
        yield f"{end}{metric} = '{'VALUE_NOT_FOUND' if value is None else value}'\n"
    if record["exitcode"]:
        yield f"{end.replace('INFO', 'ERROR')}Benchmark ERROR, exited with code: ({record['exitcode']})\n"
