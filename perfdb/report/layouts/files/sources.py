"""Lays out `sources` and `values`."""

from collections import Counter

from perfdb.git import short_name
from perfdb.queries.browse.values import ValueCount, Values
from perfdb.queries.files.sources import RunList, RunRow, SourceRow, Sources
from perfdb.report.sheet import Column, Row, Sheet, Table, TableCell, Toned, one_line
from perfdb.report.words import SUBJECT, count_cell, device_word, work_name
from perfdb.safety.text import count, shorten
from perfdb.terms.times import show_time

_SOURCE_COLUMNS = (
    Column("status"),
    Column("file", shrinks=True, cut="start"),
    Column("format", shrinks=True, drop=3),
    Column("runs", numeric=True),
    Column("ingested", drop=5),
    Column("note", shrinks=True, cut="end", drop=4),
)
_RUN_COLUMNS = (
    Column("status"),
    Column("run"),
    Column("benchmark", shrinks=True),
    Column("hardware", shrinks=True, cut="end"),
    Column("commit", shrinks=True, drop=3),
    Column("time", drop=5),
    Column("note", shrinks=True, cut="end", drop=4),
)
STATUS_WORDS = {
    "failed": Toned("! failed", "bad"),
    "unreadable": Toned("! unreadable", "bad"),
    "warning": Toned("? warning", "doubt"),
    "guessed": Toned("≈ guessed", "doubt"),
    "skipped": Toned("- skipped", "dim"),
    "no runs": Toned("· no runs", "dim"),
    "excluded": Toned("- excluded", "doubt"),
    "ok": Toned("✓ ok", "good"),
}
_LONGEST_NOTE = 160


def sources_sheet(sources: Sources) -> Sheet:
    """The ingested and skipped files, over their counts."""
    if not sources.rows:
        return sources.notes
    return [sources_table(sources), Toned(one_line(sources_headline(sources)), "dim"), *sources.notes]


def sources_headline(sources: Sources) -> list[Toned]:
    """`140 files`, `360 runs`, and the count of files with each status but ok."""
    files, statuses = count(sources.total, "file"), Counter[str](row.status for row in sources.rows)
    return [
        Toned(files if len(sources.rows) == sources.total else f"{len(sources.rows):,} of {files}"),
        Toned(count(sum(row.runs for row in sources.rows), "run")),
        *(Toned(f"{statuses[s]:,} {s}", word.tone) for s, word in STATUS_WORDS.items() if statuses[s] and s != "ok"),
    ]


def sources_table(sources: Sources) -> Table[SourceRow]:
    """A row for each file."""
    rows = (Row(_source_cells(row), row, (row.stored and row.stored.id, row.path)) for row in sources.rows)
    return Table(_SOURCE_COLUMNS, rows)


def runs_sheet(runs: RunList) -> Sheet:
    """The runs that `sources --runs` lists."""
    return [runs_table(runs), *runs.notes]


def runs_table(runs: RunList) -> Table[RunRow]:
    """A row for each run."""
    return Table(_RUN_COLUMNS, (Row(_run_cells(row), row, row.id) for row in runs.rows))


def values_sheet(values: Values) -> Sheet:
    """The keys, or the values of one key, with how often each occurs."""
    return [values_table(values), *values.notes]


def values_table(values: Values) -> Table[ValueCount]:
    """A row for each value. A commit also has its date and subject."""
    name, counted = Column(values.key or "key", shrinks=True), Column(values.counted, numeric=True)
    rows = (Row(_value_cells(row), row, row.value) for row in values.rows)
    return Table([name, counted, Column("date", drop=3), SUBJECT], rows)


def _source_cells(row: SourceRow) -> list[TableCell]:
    return [
        STATUS_WORDS[row.status],
        row.path,
        row.stored.source.format if row.stored else "",
        count_cell(row.runs) if row.stored else "",
        Toned(show_time(row.time), "dim"),
        Toned(shorten(row.notes[0], _LONGEST_NOTE) if row.notes else "", "dim"),
    ]


def _run_cells(row: RunRow) -> list[TableCell]:
    return [
        STATUS_WORDS["excluded" if row.excluded else "ok" if row.failure is None else "failed"],
        Toned(row.id[:8], "dim"),
        work_name(row.workload),
        device_word(row.workload),
        short_name(row.commit),
        Toned(show_time(row.time), "dim"),
        shorten(row.excluded or row.failure or "", _LONGEST_NOTE),
    ]


def _value_cells(row: ValueCount) -> list[TableCell]:
    name = Toned("none", "dim") if row.value is None else short_name(row.commit) or row.value
    subject = row.commit.subject if row.commit else ""
    return [name, count_cell(row.count), Toned(show_time(row.time)[:10], "dim"), subject]
