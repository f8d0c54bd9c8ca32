"""The harness's `benchmark_results.json`, and the `variant_result.json` in each variant's folder."""

from collections.abc import Iterator
from dataclasses import replace

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format, Priority
from perfdb.ingest.formats.graphcore.harness_output.streams import stderr_in
from perfdb.ingest.formats.graphcore.nearby_specs import variants_near
from perfdb.ingest.formats.graphcore.variant_records import records_in, run_of
from perfdb.records import Run


def _parse(document: Document) -> Iterator[Run]:
    variants, start = variants_near(document), 1
    single = isinstance(document.json, dict) and "variant_name" in document.json
    records = list(records_in(document.json))
    if len(records) < document.text.count('"benchmark_name":'):
        document.warn("a record lacks its variant_name or its results. Kept the others.")
    for record in records:
        folder = "" if single else f"{record['variant_name']}/"
        run = run_of(record, variants, stderr_in(document, folder) if record.get("exitcode") else "")
        line = document.line_of('"results"', start) or start
        results = [replace(one, line=document.line_of(f'"{one.label}"', line)) for one in run.results]
        start = document.line_of('"variant_name"', line) or line
        # Of two accounts that say the same, neither would be preferred; this makes it the summary's.
        env = {key: value for key, value in run.env.items() if not (single and key == "spec")}
        yield replace(run, results=results, env=env, line=line)


FORMAT = Format(
    name="graphcore-results",
    summary="Graphcore's examples-utils harness: benchmark_results.json and variant_result.json",
    recognise=lambda document: (
        document.opening.startswith("{") and document.mentions('"variant_name"', '"benchmark_name"', '"results"')
    ),
    parse=_parse,
    priority=Priority.WRAPPER,
)
