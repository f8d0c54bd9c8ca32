"""pytest-benchmark's console tables. They name no machine and, by default, no test's file."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.general.margins import without_margin
from perfdb.ingest.formats.general.pytest_benchmark.json import STATISTICS, python_param
from perfdb.ingest.formats.splitting import split_runs
from perfdb.ingest.results import result
from perfdb.ingest.tables.boxes import cells_of
from perfdb.records import Run

_HEADER = re.compile(r"Name \(time in ([num]?s)\) +(\S.*)")
_COLUMN = re.compile(r"OPS \(\w+/s\)|GPU \w+(?: mem)?|\S+")
_TITLE = re.compile(r"-* ?benchmark(?: (.+))?: \d+ tests")
_PLATFORM = re.compile(r"platform \w+ -- Python (\d[\w.]*)(\[pypy)?")
_CELL = re.compile(r"\d[\d,]*(?:\.\d+)?|\d+;\d+")
_RATIO = re.compile(r"\((?:>?\d+\.\d+|inf)\)")
_SOURCE = re.compile(r"(.+) \((NOW|(?:\S+/)?\d{4}(?:_\S*)?)\)")
_FAILED = re.compile(
    r"(?:\[gw\d+\] \[ *\d+%\] )?FAILED ([^\s:]+::.+?)(?: - .*)?|([^\s:]+::.+) FAILED(?: .*)?|_{3,} (\S.*) _{3,}"
)
_FINISHED = re.compile(r"[= ]*\d+ (?:passed|failed).* in [\d.]+ ?s")


@dataclass(slots=True)
class _PytestRun:
    context: Run = field(default_factory=lambda: Run(backend="python"))
    rows: list[Run] = field(default_factory=list)
    failures: dict[str, int] = field(default_factory=dict)
    """A test that fails after it was timed keeps its row. These are the lines, by each name that a row may have."""
    group: str = ""
    unit: str = ""
    columns: list[str] = field(default_factory=list)
    has_rows: bool = False
    """Whether the table is past the rule under its header, so that another rule ends it."""

    def next_at(self, number: int, line: str) -> "_PytestRun | None":
        if platform := _PLATFORM.match(line):
            params = python_param(platform[1], "PyPy" if platform[2] else "")
            return _PytestRun(Run(backend="python", params=params, env={"python": platform[1]}))
        return _PytestRun(self.context) if _FINISHED.match(line) else None

    def read(self, number: int, line: str) -> None:
        if title := _TITLE.match(line):
            self.group = (title[1] or "").strip("'\"")
        elif header := _HEADER.fullmatch(line):
            self.unit, self.columns, self.has_rows = header[1], _COLUMN.findall(header[2]), False
        elif self.columns and (row := _name_and_cells(line, len(self.columns))):
            self._add_row(row[0], dict(zip(self.columns, row[1], strict=True)), number)
        elif failed := _FAILED.fullmatch(line):
            test = failed[1] or failed[2] or failed[3]
            name = re.sub(r"^[^\[]*(?:::|\.)", "", test)
            self.failures |= dict.fromkeys((test, name, name.removeprefix("test_")), number)
        elif line.startswith(("Legend:", "==", "```")) or (self.has_rows and line.startswith(("--", ":--"))):
            self.group, self.columns = "", []

    def runs(self) -> Iterator[Run]:
        """A comparison repeats saved runs beside the session's own, which it marks NOW."""
        is_live = any(row.benchmark.endswith(" (NOW)") for row in self.rows)
        seen: Counter[str] = Counter()
        for row in self.rows:
            name, params = row.benchmark, {**self.context.params, **row.params}
            if source := _SOURCE.fullmatch(name):
                if is_live and source[2] != "NOW":
                    continue
                name, params = source[1], params if is_live else {**params, "saved": source[2]}
            seen[work := f"{name} {params}"] += 1
            yield replace(
                row,
                benchmark=name,
                params={**params, "occurrence": seen[work]} if seen[work] > 1 else params,
                failure="the test failed" if name in self.failures else None,
                failure_line=self.failures.get(name),
            )

    def _add_row(self, name: str, cells: dict[str, str], line: int) -> None:
        results = [
            result(metric, cells[label], self.unit, label=label, line=line)
            for statistic, metric in STATISTICS.items()
            if (label := statistic.capitalize()) in cells and ";" not in cells[label]
        ]
        # Tests in two files may share a name. Rows are sorted by time, so only a group tells them apart for sure.
        params = {"group": self.group} if self.group else {}
        self.has_rows = True
        if results:
            self.rows.append(replace(self.context, results=results, benchmark=name, params=params, line=line))


def _name_and_cells(line: str, count: int) -> tuple[str, list[str]] | None:
    """A name may hold spaces and numbers, but two spaces end it. A ratio to the best follows most cells."""
    words = re.split(r"(\s+)", line)
    cells: list[str] = []
    gap = ""
    while len(words) > 2 and len(cells) < count:
        if _CELL.fullmatch(word := words.pop()):
            cells.append(word)
        elif not _RATIO.fullmatch(word):
            return None
        gap = words.pop()
    return ("".join(words), cells[::-1]) if len(cells) == count and gap != " " else None


def _as_printed(line: str) -> str:
    """The line without what pasting added: a comment's margin, or the bars of a Markdown table."""
    line = without_margin(line)
    return "  ".join(cells_of(line) or ()) if line.startswith("|") else line


def _parse(document: Document) -> Iterator[Run]:
    return split_runs(((number, _as_printed(line)) for number, line in document.lines()), _PytestRun())


FORMAT = Format(
    name="pytest-benchmark-console",
    summary="pytest-benchmark's console tables: the median, mean and least time of a call",
    recognise=lambda document: document.mentions("Name (time in ") and bool(_HEADER.search(document.sample)),
    parse=_parse,
)
