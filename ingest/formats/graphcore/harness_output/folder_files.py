"""The files of an output folder that only repeat its records: each variant's streams, `output.log` and the XML."""

from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.graphcore.extraction import extract
from perfdb.ingest.formats.graphcore.harness_output.recorded_runs import recorded_runs
from perfdb.ingest.formats.graphcore.harness_output.streams import STREAMS, stderr_in, with_other_stream
from perfdb.ingest.formats.graphcore.nearby_specs import variants_near
from perfdb.ingest.formats.graphcore.spec import Variant
from perfdb.ingest.formats.graphcore.variant_records import SINGLE, echo, records_beside, run_of
from perfdb.records import Result, Run

_OF_THE_SUITE = ("output.log", "benchmark_results.xml")


def _recorded(document: Document) -> list[Run]:
    if document.path.name in _OF_THE_SUITE:
        return recorded_runs(document)
    if document.path.name not in STREAMS:
        return []
    if records := records_beside(document, SINGLE):
        return [
            run_of(records[0], variants_near(document), stderr_in(document, "") if records[0].get("exitcode") else "")
        ]
    return [run for run in recorded_runs(document, "../") if run.env.get("variant") == document.path.parent.name][-1:]


def _parse(document: Document) -> Iterator[Run]:
    for run in _recorded(document):
        variant = variants_near(document).get(run.env["variant"]) if document.path.name in STREAMS else None
        yield _with_samples(run, variant, document) if variant else echo(run)


def _with_samples(run: Run, variant: Variant, document: Document) -> Run:
    """The harness keeps no samples. They are taken where the spec still gives the value that it recorded."""
    printed = {result.metric: result for result in extract(variant, [document]).results if result.samples}
    streams = with_other_stream(document)
    if run.failure and run.failure.startswith("the harness found no value") and streams[0] is document:
        for message, line in extract(variant, streams).warnings:
            document.warn(message, line if len(streams) == 1 else None)
    results = [_fuller(recorded, printed.pop(recorded.metric, None)) for recorded in echo(run).results]
    # The harness forgets what a failed run measured.
    results += printed.values() if run.failure else ()
    if not any(result.samples for result in results):
        return echo(run)
    return replace(run, results=results, line=1, failure_line=None)


def _fuller(recorded: Result, printed: Result | None) -> Result:
    agrees = printed is not None and abs(printed.value - recorded.value) <= 1e-9 * abs(recorded.value)
    return replace(printed, value=recorded.value) if printed and agrees else recorded


FORMAT = Format(
    name="graphcore-folder",
    summary="Graphcore's examples-utils harness: stdout, stderr, output.log and the XML of an output folder",
    recognise=lambda document: bool(_recorded(document)),
    parse=_parse,
    priority=Priority.WRAPPER,
)
