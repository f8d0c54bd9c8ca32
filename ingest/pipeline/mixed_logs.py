"""Finds the runs of the other tools in a job's log, once one format has read its own."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.text.services import records_in
from perfdb.records import Result, Run

# A harness quotes the tools that it ran, and a loose pattern fits their lines too: neither shows a further run.
_TOOLS = (Priority.EMBEDDED, Priority.NORMAL, Priority.USER)
_WHOLE_FILE = (1, 2**62)


def other_tools(
    document: Document, owner: Format, owned: Iterable[Run], formats: Sequence[Format]
) -> Iterator[tuple[Format, list[Run]]]:
    """Each further format that finds runs in the document, with those of its runs that are new.

    `owned` holds the runs that `owner` found. It is gone through only if another format recognises the document.
    """
    if owner.priority not in _TOOLS:
        return
    known: list[Run] = []
    for format in formats:
        if format is owner or format.priority not in _TOOLS:
            continue
        warnings_before = len(document.warnings)
        if runs := _runs_of(format, document):
            known = known or list(owned)
            runs = _new_among(runs, known)
        if runs:
            known += runs
            yield format, runs
        else:
            del document.warnings[warnings_before:]


def _runs_of(format: Format, document: Document) -> list[Run]:
    try:
        records = records_in(document, format) if format.recognise(document) else ()
        return [record for record in records if isinstance(record, Run)]
    except Exception:  # The owner has read the file. A format that only thought it knew it must not cost those runs.
        return []


def _new_among(runs: Sequence[Run], known: Sequence[Run]) -> list[Run]:
    """Leaves out a run that lies on the lines of a known one, or prints a known one's figures in another form."""
    spans = sorted(_span(run) for run in known if run.results or not any(run.results for run in runs))
    starts, furthest_ends = [start for start, _ in spans], list(accumulate((end for _, end in spans), max))
    by_backend = defaultdict(list)
    for run in known:
        by_backend[run.backend].append(run)

    def overlaps(first: int, last: int) -> bool:
        earlier = bisect_right(starts, last)
        return earlier > 0 and furthest_ends[earlier - 1] >= first

    return [
        run
        for run in runs
        if not overlaps(*_span(run)) and not any(_is_copy(run, other) for other in by_backend[run.backend])
    ]


def _span(run: Run) -> tuple[int, int]:
    """The first and last line of a run's figures; for a run with none, from its start to its failure."""
    lines = [line for one in run.results for line in (one.line, *one.sample_lines[:1], *one.sample_lines[-1:]) if line]
    if not run.results:
        lines = [line for line in (run.line, run.failure_line) if line]
    return (min(lines), max(lines)) if lines else _WHOLE_FILE


def _is_copy(run: Run, other: Run) -> bool:
    """Whether two runs share a metric, and agree on every shared one as far as each is printed."""
    theirs = {(one.metric, one.unit): one for one in other.results}
    shared = [(one, theirs[one.metric, one.unit]) for one in run.results if (one.metric, one.unit) in theirs]
    return bool(shared) and all(_agree(*pair) for pair in shared)


def _agree(one: Result, other: Result) -> bool:
    return abs(one.value - other.value) <= max(one.resolution, other.resolution, 1e-9 * abs(one.value))
