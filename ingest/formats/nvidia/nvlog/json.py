"""NVLOG's JSON document, which is written afresh after each epoch: the run's facts, then a list for each figure."""

import re
from collections.abc import Iterator

from perfdb.ingest.document import Document
from perfdb.ingest.format import Format
from perfdb.ingest.formats.nvidia.nvlog.console import NvlogRun
from perfdb.ingest.structured.json_fields import list_in, object_in
from perfdb.records import Run

_OPENING = re.compile(r'\{\s*"run": \{')


def _parse(document: Document) -> Iterator[Run]:
    content, job = object_in(document.json), NvlogRun(document)
    job.recording.console.line = 1

    def line_of(key: str) -> int:
        return document.line_of(f'"{key}":') or 1

    for key, value in object_in(content.get("run")).items():
        job.take(line_of(key), key, value)
    for scope in ("iter", "epoch"):
        for key, by_epoch in object_in(content.get(scope)).items():
            line = line_of(key)
            for epoch, readings in enumerate(list_in(by_epoch)):
                job.take(line, "train_epoch_start", epoch)
                job.take(line, key, readings)
    yield job.run()


def _recognise(document: Document) -> bool:
    return bool(_OPENING.match(document.opening)) and document.mentions('"run_start":', '"epoch": {', '"iter": {')


FORMAT = Format("nvlog-json", "NVIDIA NVLOG: the nvlog.json of Tacotron 2 and WaveGlow until 2020", _recognise, _parse)
