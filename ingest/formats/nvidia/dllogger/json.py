"""DLLogger's JSON stream: one `DLLL {...}` to a line."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import index
from typing import Any

import orjson

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.nvidia.dllogger.readings import Level
from perfdb.ingest.formats.nvidia.dllogger.recording import Recording
from perfdb.ingest.structured.load import load_json
from perfdb.records import Run
from perfdb.terms.times import time_or_none

_MARK = "DLLL "
_START = re.compile(r'DLLL (?=\{ ?"(?:timestamp|datetime|elapsedtime|type)")')
# Decoding a few hundred lines in one call saves the cost of a call for each, and stays within the CPU's cache.
_BATCH_CHARACTERS = 2**15


class _DlloggerReader:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.runs: list[Run] = []
        self._begin()

    def _begin(self) -> None:
        self._recording = Recording(self._document)
        self._elapsed = 0.0
        self._stamp: object = None
        self._first_values: list[Any] = []
        self._is_torn = False

    def end_run(self) -> None:
        recording = self._recording
        if recording.console.line:
            recording.console.time = time_or_none(self._stamp)
            run = recording.run(finished=False if self._is_torn else None)
            self.runs.append(replace(run, key=run.key or self._key(run)))
        self._begin()

    def read(self, first: int, block: str) -> None:
        start = 0
        while start < len(block):
            end = block.find("\n", start + _BATCH_CHARACTERS)
            end = len(block) if end < 0 else end
            first += self._read_batch(first, block[start:end])
            start = end + 1
        for table in self._recording.tables.values():
            table.pack()

    def _read_batch(self, first: int, text: str) -> int:
        """Gives the number of lines."""
        count = text.count("\n") + 1
        joined = text.replace("\nDLLL ", "     ,")
        if text.startswith(_MARK) and "\n" not in joined:
            try:
                records = orjson.loads(f"[{joined[len(_MARK) :]}]")
            except orjson.JSONDecodeError:
                records = ()
            if len(records) == count:
                self._take_all(enumerate(records, first))
                return count
        self._take_all(self._decoded_singly(first, text))
        return count

    def _decoded_singly(self, first: int, text: str) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(text.split("\n"), first):
            # A killed run can leave half a record, which the next run's first one then follows on the same line.
            before, *bodies = _START.split(line)
            if before:
                self._recording.console.see(number, before)
            for body in bodies:
                try:
                    record = load_json(body[: body.rfind("}") + 1], number)
                except ReadError:
                    self._is_torn |= '"step": []' in body
                    self._document.warn("the record is cut off or damaged, and was passed over.", number)
                else:
                    yield number, record

    def _take_all(self, records: Iterable[tuple[int, Any]]) -> None:
        """Nearly every record is one more step of a known shape, so that case comes first. Any other raises."""
        tables, latest, iteration, epoch = self._recording.tables, self._elapsed, Level.ITERATION, Level.EPOCH
        for number, record in records:
            try:
                step, data, elapsed = record["step"], record["data"], float(record["elapsedtime"])
                if elapsed >= latest:
                    if type(step) is list:
                        level, counter = (iteration, step[1]) if len(step) > 1 else (epoch, step[0])
                    else:
                        level, counter = iteration, index(step)
                    table = tables[level, tuple(data)]
                    table.new_values += data.values()
                    table.new_steps.append(counter)
                    table.new_lines.append(number)
                    latest = elapsed
                    continue
            except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
                pass
            self._elapsed = latest
            self._take(number, record)
            tables, latest = self._recording.tables, self._elapsed
        self._elapsed = latest

    def _take(self, number: int, record: Any) -> None:
        if not isinstance(record, dict):
            return
        step, data = record.get("step"), record.get("data")
        is_settings = step == "PARAMETER" and isinstance(data, dict)
        try:
            elapsed = float(record["elapsedtime"])
        except (KeyError, TypeError, ValueError, OverflowError):
            if is_settings and self._recording.is_reopened_by(record["data"]):
                self.end_run()
        else:
            if elapsed < self._elapsed:
                self.end_run()
            self._elapsed = elapsed
        recording = self._recording
        recording.console.line = recording.console.line or number
        self._stamp = self._stamp or record.get("timestamp")
        if is_settings:
            recording.configure(record["data"], number)
        elif isinstance(data, dict):
            self._first_values = self._first_values or [value for value in data.values() if type(value) is float]
            recording.log(step, data, number)
        elif isinstance(label := record.get("metric"), str) and isinstance(facts := record.get("metadata"), dict):
            recording.kinds[label] = kind if isinstance(kind := facts.get("type"), str) else ""
            if isinstance(unit := facts.get("unit"), str) and unit.strip():
                recording.units[label] = unit

    def _key(self, run: Run) -> str | None:
        """The speech scripts write each run both to an appended file and to a numbered one.

        Jobs can start on the same tick of a coarse clock, so the first readings and the outcome are in the key too.
        """
        if not isinstance(self._stamp, str):
            return None
        outcome = [] if run.failure else [found.value for found in run.results]
        facts = repr((self._stamp, sorted(run.params.items()), self._first_values, outcome))
        return f"dllogger {hashlib.sha256(facts.encode()).hexdigest()[:32]}"


def _parse(document: Document) -> Iterator[Run]:
    reader = _DlloggerReader(document)
    for first, block in document.blocks():
        reader.read(first, block)
        yield from reader.runs
        reader.runs.clear()
    reader.end_run()
    yield from reader.runs


FORMAT = Format(
    "dllogger-json",
    "NVIDIA DLLogger: the JSON stream, with `DLLL` before each record",
    lambda document: document.matches(_START),
    _parse,
    Priority.EMBEDDED,
)
