"""What must hold of every format, tried on every sample."""

import pytest
from parsing import EVERY_SAMPLE, SAMPLES

from perfdb.ingest.document import Document
from perfdb.ingest.pipeline.registry import claimants, known_formats


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_each_sample_has_one_owner(sample):
    owners = claimants(Document.of((SAMPLES / sample).read_bytes(), sample.partition("/")[2]), known_formats())
    assert [format.name for format in owners if format.priority == owners[0].priority] == [sample.partition("/")[0]]


@pytest.mark.parametrize("name", [format.name for format in known_formats()])
def test_each_format_has_a_sample(name):
    assert any(file.is_file() for folder in (SAMPLES / name, SAMPLES / "_trees" / name) for file in folder.rglob("*"))
