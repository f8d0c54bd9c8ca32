"""The compile time, as the harness works it out from the stamps on Poplar's own log lines."""

import re
from collections import defaultdict
from datetime import datetime

from perfdb.ingest.results import result
from perfdb.records import Result

_VERSION = ("Poplar version:", "Popart version:")
_CONSTRUCTING = ("Begin Poplar graph construction", "Poplar graph initialised")
_PHASES = (
    (_VERSION, _CONSTRUCTING),
    (_CONSTRUCTING, ("End Poplar graph construction", "Starting compilation")),
    (("Begin compiling Poplar engine", "Starting compilation"), ("End compiling Poplar engine", "Graph compiled")),
)
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d\.\d{6}")
_RANK = re.compile(r"\[\d+,\d+\]<stderr>:")

_Marks = dict[tuple[int, str], list[tuple[datetime, int | None]]]


class CompileTimer:
    """Works out the compile time from the lines that start and end each phase of compiling."""

    def __init__(self) -> None:
        self._starts: _Marks = defaultdict(list)
        self._ends: _Marks = defaultdict(list)

    def see(self, number: int | None, line: str) -> None:
        """Takes in a line of the program's output, with its stamp."""
        if not ("Pop" in line or " compil" in line) or not (stamp := _STAMP.search(line)):
            return
        try:
            when = datetime.fromisoformat(stamp[0])
        except ValueError:
            return
        rank, rest = _RANK.search(line), line[stamp.end() :]
        for phase, sides in enumerate(_PHASES):
            for marks, markers in zip((self._starts, self._ends), sides, strict=True):
                if any(f" {marker}" in rest for marker in markers):
                    marks[phase, rank[0] if rank else ""].append((when, number))

    def results(self) -> list[Result]:
        """The time from the earliest start to the latest end, of the phases that have both; empty if none has."""
        whole = self._starts.keys() & self._ends.keys()
        if not whole:
            return []
        start = min(when for phase in whole for when, _ in self._starts[phase])
        end, line = max((mark for phase in whole for mark in self._ends[phase]), key=lambda mark: mark[0])
        seconds = (end - start).total_seconds()
        return [result("compile_time", seconds, "s", label="total_compiling_time", line=line, derived=True)]
