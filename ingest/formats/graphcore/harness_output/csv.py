"""The harness's `benchmark_results.csv`. It has no times and no status, so the rest of its folder is preferred."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from perfdb.errors import ReadError
from perfdb.git import HASH
from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.graphcore.harness_output.recorded_runs import recorded_runs
from perfdb.ingest.formats.graphcore.harness_output.variant_names import named_run
from perfdb.ingest.formats.graphcore.nearby_specs import variants_near
from perfdb.ingest.formats.graphcore.spec import Variant
from perfdb.ingest.formats.graphcore.variant_records import NO_RESULTS, echo, harness_result
from perfdb.ingest.tables import delimited
from perfdb.ingest.text.failures import CUT_OFF
from perfdb.ingest.text.numbers import number_or_none
from perfdb.records import Commit, Run

_NAMES = ("benchmark_name", "variant_name")


def _is_header(names: set[str]) -> bool:
    return {name.replace(" ", "_") for name in names} >= {*_NAMES, "throughput"}


def _parse(document: Document) -> Iterator[Run]:
    header = delimited.find_header(document, _is_header)
    if header is None:
        raise ReadError("found no header with `benchmark name` and `Variant name`.", 1)
    recorded, variants = {run.env["variant"]: run for run in recorded_runs(document)}, variants_near(document)
    open_quote = document.text.count("\n") + 1 if document.text.count('"') % 2 else None
    for line, printed in delimited.rows(document, header):
        cells = {name.replace(" ", "_"): cell for name, cell in printed.items()}
        cells["variant_name"] = cells["variant_name"] or cells["benchmark_name"]
        run, known = _run(cells, variants, line), recorded.get(cells["variant_name"])
        if known and _agree(run, known):
            yield echo(known)
        elif line == open_quote:
            yield replace(run, results=run.results[:-1], failure=CUT_OFF, failure_line=line)
        elif run.results:
            yield run
        else:
            document.warn(f"{cells['variant_name']} has no figure here. Ingest benchmark_results.json instead.", line)


def _run(cells: Mapping[str, str], variants: Mapping[str, Variant], line: int) -> Run:
    name, commit = cells["variant_name"], cells.get("git_commit_hash", "")
    figures = {
        label: cell
        for label, cell in cells.items()
        if (label == "test_duration" or label not in (*_NAMES, *NO_RESULTS, "")) and number_or_none(cell) is not None
    }
    return replace(
        named_run(name, cells["benchmark_name"], variants),
        results=[harness_result(label, cell, variants.get(name), line) for label, cell in figures.items()],
        commit=Commit(commit) if HASH.fullmatch(commit) else None,
        env={"variant": name, "command": cells.get("cmd", "")},
        failure="crashed" if cells.get("result") == "False" else None,
        line=line,
    )


def _agree(row: Run, recorded: Run) -> bool:
    """Whether the row is of the same execution, and not left over from another. The console rounds its times."""
    values = {result.metric: result.value for result in recorded.results}
    return all(values.get(one.metric) == one.value for one in row.results if not one.metric.endswith("time"))


FORMAT = Format(
    name="graphcore-csv",
    summary="Graphcore's examples-utils harness: benchmark_results.csv",
    recognise=lambda document: (
        "variant name" in document.opening.lower() and delimited.find_header(document, _is_header) is not None
    ),
    parse=_parse,
    priority=Priority.WRAPPER,
)
