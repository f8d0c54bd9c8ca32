"""Numbers given directly. They become JSON lines, which are ingested like any file."""

import json
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.ingest.context import Flags
from perfdb.ingest.finding import Found
from perfdb.ingest.numbers import number_or_none
from perfdb.intake.pipeline import IngestOptions, ingest_found
from perfdb.intake.summary import IngestSummary
from perfdb.project import Project
from perfdb.records import Better
from perfdb.text import plain
from perfdb.times import iso_time, parse_time

TYPED_PATH = "(added)"
_ONE_OR_MANY = re.compile(r"\d{3}(?:,\d{3})+|\d{1,2}(?:,\d{3}){2,}")


def typed_rows(
    benchmark: str, metric: str, values: Sequence[float | str], unit: str, better: Better | None, time: str | None
) -> list[dict[str, object]]:
    if not plain(benchmark).strip() or not plain(metric).strip():
        raise UsageError("A benchmark and a metric are both needed, as in: perfdb add bert latency 4.1 --unit ms")
    if better not in ("higher", "lower", None):
        raise UsageError(f"better is {better}; it can be higher or lower.")
    try:
        facts = {"benchmark": benchmark, "metric": metric, "unit": unit, "time": time and iso_time(parse_time(time))}
    except ValueError as error:
        raise UsageError(f"{error}.") from None
    numbers = [number for value in values for number in _numbers(value)]
    if not numbers:
        raise UsageError("No value was given.")
    # A fresh id for each, since equal numbers that are typed twice are two runs.
    return [
        {"run": os.urandom(8).hex(), **facts, "value": n, **({"better": better} if better else {})} for n in numbers
    ]


def add_rows(project: Project, rows: Sequence[Mapping[str, object]], flags: Flags, *, dry_run: bool) -> IngestSummary:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "rows.jsonl")
        size = file.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        found = Found(file, TYPED_PATH, "", "", size, file.stat().st_mtime)
        options = IngestOptions(flags, "perfdb-jsonl", dry_run=dry_run)
        return ingest_found(project, [found], Path(scratch), options, None)


def _numbers(value: float | str) -> list[float | str]:
    """A pasted list such as `9144.40, 9163.91` is many numbers; `17,147.76` is one."""
    if not isinstance(value, str):
        return [float(value)]
    found: list[float | str] = []
    for word in re.split(r"[\s;]+", value):
        word = word.strip(",")
        if _ONE_OR_MANY.fullmatch(word):
            raise UsageError(f"{word} could be one number or a list. Take out its commas, or put spaces after them.")
        parts = [word] if number_or_none(word) is not None or not re.search(r"\..*,|,.*,", word) else word.split(",")
        for part in filter(None, parts):
            if number_or_none(part) is None:
                raise UsageError(
                    f"{plain(part)} is not a number. Write it with a decimal point, and its unit with --unit."
                )
            found.append(part)
    return found
