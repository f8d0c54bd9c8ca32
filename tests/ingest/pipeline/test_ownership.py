"""What must hold of every format, tried on every sample."""

import pytest
from parsing import EVERY_SAMPLE, SAMPLES

from perfdb.ingest.document import Document
from perfdb.ingest.pipeline.registry import built_in_rule_files, claimants, known_formats
from perfdb.ingest.rules.formats import load_rule

RULES = {rule.name: rule for rule in map(load_rule, built_in_rule_files())}


@pytest.mark.parametrize("sample", EVERY_SAMPLE)
def test_each_sample_has_one_owner(sample):
    owners = claimants(Document.of((SAMPLES / sample).read_bytes(), sample.partition("/")[2]), known_formats())
    assert [format.name for format in owners if format.priority == owners[0].priority] == [sample.partition("/")[0]]


@pytest.mark.parametrize("name", RULES)
def test_each_rule_owns_its_own_samples(name):
    samples = RULES[name].written["samples"].entries()
    assert samples
    for sample in samples:
        owners = claimants(Document.of((sample["lines"] or sample["line"]).text() + "\n"), known_formats())
        assert [format.name for format in owners if format.priority == owners[0].priority] == [name]


@pytest.mark.parametrize("name", [format.name for format in known_formats() if format.name not in (*RULES, "guessed")])
def test_each_format_has_a_sample(name):
    assert any(file.is_file() for folder in (SAMPLES / name, SAMPLES / "_trees" / name) for file in folder.rglob("*"))
