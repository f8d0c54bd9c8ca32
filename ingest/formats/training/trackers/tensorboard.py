"""TensorBoard's event files."""

from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.training.trackers.history import is_transcript, tracked_runs
from perfdb.records import Run

# Keras and TensorFlow log the same tags into a folder for each split.
_SPLITS = ("train", "validation", "val", "eval", "test")


def _parse(document: Document) -> Iterator[Run]:
    folder = document.path.parent.name
    for run in tracked_runs(document):
        yield run.but(params={**run.params, "split": folder}) if folder in _SPLITS else run


FORMAT = Format(
    "tensorboard",
    "TensorBoard event files: every scalar with its steps (needs the tensorboard extra)",
    lambda document: is_transcript(document, "tensorboard"),
    _parse,
)
