"""`sources` and `values`, laid out. The dashboard shows the same cells."""

from collections import Counter

from perfdb.git import short_name
from perfdb.queries.sources import RunList, RunRow, SourceRow, Sources
from perfdb.queries.values import ValueCount, Values
from perfdb.report.sheet import Column, Sheet, Table, Toned
from perfdb.report.words import device_word, work_name
from perfdb.safety.text import count, shorten
from perfdb.terms.times import show_time

SOURCE_COLUMNS = (
    Column("status"),
    Column("file", shrinks=True),
    Column("format", shrinks=True, drop=1),
    Column("runs", numeric=True),
    Column("ingested", drop=3),
    Column("note", shrinks=True, drop=2),
)
RUN_COLUMNS = (
    Column("status"),
    Column("run"),
    Column("benchmark", shrinks=True),
    Column("hardware", shrinks=True),
    Column("commit", shrinks=True, drop=1),
    Column("time", drop=3),
    Column("note", shrinks=True, drop=2),
)
STATUS_WORDS = {
    "failed": Toned("! failed", "bad"),
    "unreadable": Toned("! unreadable", "bad"),
    "warning": Toned("? warning", "doubt"),
    "skipped": Toned("- skipped", "dim"),
    "no runs": Toned("· no runs", "dim"),
    "excluded": Toned("- excluded", "doubt"),
    "ok": Toned("✓ ok", "good"),
}
_LONGEST_NOTE = 160


def sources_sheet(sources: Sources) -> Sheet:
    if not sources.rows:
        return sources.notes
    total = Toned(" · ".join(part.text for part in sources_headline(sources)), "dim")
    return [Table(SOURCE_COLUMNS, [source_cells(row) for row in sources.rows]), total, *sources.notes]


def sources_headline(sources: Sources) -> list[Toned]:
    """`140 files`, `360 runs`, and the count of files with each status but ok."""
    files, statuses = count(sources.total, "file"), Counter[str](row.status for row in sources.rows)
    return [
        Toned(files if len(sources.rows) == sources.total else f"{len(sources.rows):,} of {files}"),
        Toned(count(sum(row.runs for row in sources.rows), "run")),
        *(Toned(f"{statuses[s]:,} {s}", word.tone) for s, word in STATUS_WORDS.items() if statuses[s] and s != "ok"),
    ]


def source_cells(row: SourceRow) -> list[str | Toned]:
    return [
        STATUS_WORDS[row.status],
        row.path,
        row.stored.source.format if row.stored else "",
        f"{row.runs:,}" if row.stored else "",
        Toned(show_time(row.time), "dim"),
        Toned(shorten(row.notes[0], _LONGEST_NOTE) if row.notes else "", "dim"),
    ]


def runs_sheet(runs: RunList) -> Sheet:
    return [Table(RUN_COLUMNS, [run_cells(row) for row in runs.rows]), *runs.notes]


def run_cells(row: RunRow) -> list[str | Toned]:
    return [
        STATUS_WORDS["excluded" if row.excluded else "ok" if row.failure is None else "failed"],
        Toned(row.id[:8], "dim"),
        work_name(row.workload),
        device_word(row.workload),
        short_name(row.commit),
        Toned(show_time(row.time), "dim"),
        shorten(row.excluded or row.failure or "", _LONGEST_NOTE),
    ]


def values_sheet(values: Values) -> Sheet:
    return [Table(value_columns(values), [value_cells(row) for row in values.rows]), *values.notes]


def value_columns(values: Values) -> list[Column]:
    counted = Column(values.counted, numeric=True)
    return [Column(values.key or "key", shrinks=True), counted, Column("date", drop=1), Column("subject", shrinks=True)]


def value_cells(row: ValueCount) -> list[str | Toned]:
    name = Toned("none", "dim") if row.value is None else short_name(row.commit) or row.value
    return [name, f"{row.count:,}", Toned(show_time(row.time)[:10], "dim"), row.commit.subject if row.commit else ""]
