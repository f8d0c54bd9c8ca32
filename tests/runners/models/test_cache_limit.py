import os
import time

import pytest

from perfdb.errors import UsageError
from perfdb.runners.models.onnx import cache
from perfdb.runners.models.onnx.cache import MODEL, cache_folder, digest, prepare
from perfdb.runners.models.request import ModelRequest, settled

REQUEST = settled(ModelRequest("onnx", "resnet18"))


def entry(name, hours_ago):
    folder = cache_folder() / name
    folder.mkdir(parents=True)
    (folder / MODEL).write_bytes(bytes(1000))
    os.utime(folder, (time.time() - 3600 * hours_ago,) * 2)
    return name


def kept():
    return {folder.name for folder in cache_folder().iterdir()}


def test_the_entries_used_longest_ago_go_first_and_a_hit_counts_as_a_use(monkeypatch):
    monkeypatch.setenv("PERFDB_ONNX_CACHE_GB", "0.0000025")
    found = entry(digest(["resnet18", None]), 9)
    for name, hours in {"oldest": 8, "old": 7, "recent": 1, "draft-abandoned": 25, "draft-under-way": 2}.items():
        entry(name, hours)
    prepare(REQUEST)
    assert kept() == {found, "recent", "draft-under-way"}
    assert time.time() - (cache_folder() / found).stat().st_mtime < 600


def test_entries_in_use_stay_even_over_the_limit(monkeypatch):
    monkeypatch.setenv("PERFDB_ONNX_CACHE_GB", "0")
    monkeypatch.setattr(cache, "mark_used", lambda _: None)  # As after a conversion that took an hour.
    own, anothers = entry(digest(["resnet18", None]), 1), entry("anothers", 0)
    entry("unused", 1)
    prepare(REQUEST)
    assert kept() == {own, anothers}


@pytest.mark.parametrize("limit", ["10GB", "-1", "nan"])
def test_a_bad_limit_is_refused_before_a_run(db, monkeypatch, limit):
    monkeypatch.setenv("PERFDB_ONNX_CACHE_GB", limit)
    with pytest.raises(UsageError, match="number of gigabytes"):
        db.model_launches("onnx", "resnet18")
