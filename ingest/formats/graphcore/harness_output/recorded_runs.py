"""The runs that an output folder's summary or console log records, for the files that only repeat them."""

from perfdb.ingest.document import Document
from perfdb.ingest.formats.graphcore.harness_output import console
from perfdb.ingest.formats.graphcore.nearby_specs import variants_near
from perfdb.ingest.formats.graphcore.variant_records import SUMMARY, records_beside, run_of
from perfdb.records import Run


def recorded_runs(document: Document, folder: str = "") -> list[Run]:
    """From the summary; or from the console log, for a suite that crashed or is still running. Each has a key."""
    if records := records_beside(document, folder + SUMMARY):
        variants = variants_near(document)
        return [run for record in records if (run := run_of(record, variants)).key]
    log = Document.of(document.side_files.read(f"{folder}console.log") or "", "console.log")
    if not console.FORMAT.recognise(log):
        return []
    return [run for run in console.runs_in(log, variants_near(document)) if run.key]
