"""Parse a sample as ingest would, without a database or any added context."""

from dataclasses import dataclass
from pathlib import Path

from perfdb.ingest.document import Document
from perfdb.ingest.files.side_files import SideFiles
from perfdb.ingest.pipeline.registry import claimants, known_formats
from perfdb.records import Plan, Run

SAMPLES = Path(__file__).parent / "samples"
"""`samples/<format name>/` holds files that the format owns; side files go in a folder of their own, `_trees/`."""
EVERY_SAMPLE = sorted(str(file.relative_to(SAMPLES)) for file in SAMPLES.glob("[!_]*/*") if file.is_file())


@dataclass
class Parsed:
    format: str | None
    runs: list[Run]
    plans: list[Plan]
    warnings: list[str]

    @property
    def run(self):
        (only,) = self.runs
        return only


def parse_document(document):
    owners = claimants(document, known_formats())
    records = list(owners[0].parse(document)) if owners else []
    return Parsed(
        owners[0].name if owners else None,
        [record for record in records if isinstance(record, Run)],
        [record for record in records if isinstance(record, Plan)],
        [str(warning) for warning in document.warnings],
    )


def parse_text(text, path="run.log"):
    return parse_document(Document.of(text, path))


def parse_file(path):
    """`path` is absolute, or relative to the samples."""
    path = SAMPLES / path
    return parse_document(Document.of(path.read_bytes(), str(path), SideFiles(path.parent)))


def by_metric(run):
    return {result.metric: result for result in run.results}


def values(run):
    return {result.metric: result.value for result in run.results}
