"""The output of `go test -bench`. Lines that `-count` repeats are replicates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.free_units import go_metric
from perfdb.ingest.formats.general.privacy import notes_in
from perfdb.ingest.numbers import number_or_none
from perfdb.ingest.results import Samples
from perfdb.ingest.torn_lines import lines_and_whether_torn
from perfdb.records import Better, Commit, Origin, Param, Result, Run

_NAME = r"Benchmark(?![a-z])\S*"
# With none of Go's own units, only a line that holds nothing else is sure to be a result.
_SIGNATURE = re.compile(
    rf"(?m)^ *{_NAME}[ \t]+\d+[ \t]+[\d.]+(?:e[-+]\d+)?[ \t]+[^\s/]+/(?:op|s)\b"
    r"|^Benchmark[A-Z_]\S*[ \t]+\d+[ \t]+[\d.]+[ \t]+[A-Za-z]\w*[-/][\w/-]+$"
)
_STARTS = re.compile(_NAME)
_FAILS = re.compile(rf"--- FAIL: ({_NAME})")
# Only Go's own keys may be indented, as in a pasted block: a benchmark's log lines are indented too.
_SETTING = re.compile(r"(?:\s+(?=(?:goos|goarch|pkg|cpu):))?([a-z][a-z0-9_-]*):[ \t]+(\S.*)")
_ENDS = re.compile(r"\s*(?:ok|FAIL)\s+(\S+)\s+(?:[\d.]+s|\(cached\))")
_UNIT = re.compile(r"Unit (\S+) .*better=(higher|lower)")
_STANDARD_UNITS = ("ns/op", "MB/s", "B/op", "allocs/op")

Settings = tuple[tuple[str, str], ...]


@dataclass(slots=True)
class _Benchmark:
    line: int
    readings: dict[str, Samples] = field(default_factory=lambda: defaultdict(Samples))
    failure_line: int | None = None


@dataclass(slots=True)
class _Reader:
    settings: dict[str, str] = field(default_factory=dict)
    directions: dict[str, Better] = field(default_factory=dict)
    benchmarks: dict[tuple[str, Settings], _Benchmark] = field(default_factory=dict)
    waiting: str = ""
    """A benchmark that prints has its name on one line and its figures on a later one."""

    def read(self, number: int, line: str, torn: bool) -> None:
        words = line.split()
        if words and _STARTS.match(words[0]):
            self.waiting = words.pop(0)
        if self.waiting and (pairs := _pairs(words, torn)):
            for unit, value in pairs:
                self._benchmark(self.waiting, number).readings[unit].add(value, number)
            self.waiting = ""
        elif failed := _FAILS.search(line):
            self._benchmark(failed[1], number).failure_line = number
        elif unit_line := _UNIT.match(line):
            self.directions[unit_line[1]] = "higher" if unit_line[2] == "higher" else "lower"
        elif (setting := _SETTING.match(line)) and not torn:
            self.settings[setting[1]] = setting[2].strip()

    def finish(self, package: str = "") -> Iterator[Run]:
        """Old releases name the package only on the `ok` line that ends it."""
        variants: dict[tuple[str, str | None], list[dict[str, str]]] = defaultdict(list)
        for name, settings in self.benchmarks:
            variants[name, dict(settings).get("pkg")].append(dict(settings))
        for (name, settings), benchmark in self.benchmarks.items():
            run = _described(name, {"pkg": package, **dict(settings)}, variants[name, dict(settings).get("pkg")])
            yield replace(
                run,
                results=[self._result(unit, samples) for unit, samples in benchmark.readings.items()],
                failure="the benchmark failed" if benchmark.failure_line else None,
                line=benchmark.line,
                failure_line=benchmark.failure_line,
            )
        self.benchmarks, self.waiting = {}, ""
        self.settings.pop("pkg", None)

    def _benchmark(self, name: str, line: int) -> _Benchmark:
        return self.benchmarks.setdefault((name, tuple(sorted(self.settings.items()))), _Benchmark(line))

    def _result(self, printed: str, samples: Samples) -> Result:
        metric, unit, better = go_metric(printed)
        better = self.directions.get(printed, better)
        return samples.result(metric, unit, label=printed, reduction="median", better=better, independent=True)


def _pairs(words: list[str], torn: bool) -> list[tuple[str, str]]:
    """(unit, value) from the words after the name, which start with the count of iterations."""
    if len(words) < 3 or not words[0].isdigit():
        return []
    pairs = list(zip(words[2::2], words[1::2], strict=False))
    if torn and len(words) % 2 and words[-1] not in _STANDARD_UNITS:
        pairs.pop()
    is_result = all(number_or_none(value) is not None and number_or_none(unit) is None for unit, value in pairs)
    return pairs if is_result and any("/" in unit or "-" in unit for unit, _ in pairs) else []


def _described(name: str, settings: Mapping[str, str], variants: list[dict[str, str]]) -> Run:
    """A setting that differs between the lines of one name is an axis; the others only describe the run."""
    params: dict[str, Param] = {}
    if procs := re.fullmatch(r"(.+)-(\d{1,4})", name):
        name, params["threads"] = procs[1], procs[2]
    kept: list[str] = []
    for part in name.split("/"):
        key, _, value = part.partition("=")
        if kept and key and value and "=" not in value and key not in params:
            params[key] = value
        else:
            kept.append(part)
    # The host and the owner are the same for all of a project's packages, and `_/` starts one machine's own path.
    params["pkg"] = re.sub(r"^(?:(?:github|gitlab)\.com/[^/]+|_/.*)/", "", settings["pkg"])
    notes = notes_in({key: value for key, value in settings.items() if key not in ("pkg", "cpu", "commit")})
    params |= {key: value for key, value in notes.items() if any(other.get(key) != value for other in variants)}
    cpu, architecture = settings.get("cpu"), settings.get("goarch")
    return Run(
        benchmark="/".join(kept),
        backend="go",
        params={key: value for key, value in params.items() if value},
        hardware=cpu or (architecture and f"{architecture} CPU"),
        origins={"hardware": Origin.INFERRED} if architecture and not cpu else {},
        commit=Commit(settings["commit"].split()[0]) if "commit" in settings else None,
        env=notes,
    )


def _parse(document: Document) -> Iterator[Run]:
    reader = _Reader()
    for number, line, torn in lines_and_whether_torn(document):
        if ending := _ENDS.match(line):
            yield from reader.finish(ending[1])
        else:
            reader.read(number, line, torn)
    yield from reader.finish()


FORMAT = Format(
    name="go-bench",
    summary="go test -bench: time, bytes and allocations a call, with -count repeats as replicates",
    recognise=lambda document: (
        document.mentions("Benchmark")
        and (document.mentions("goos: ", " ns/op") or bool(_SIGNATURE.search(document.sample)))
    ),
    parse=_parse,
)
