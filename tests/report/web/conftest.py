import os

import pytest
from manual import ROOT

import perfdb


@pytest.fixture(scope="session")
def _shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def _bundled_once(folder, _shared_cache, monkeypatch):
    """Bundling Vega takes two seconds, so these tests share a cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", os.fspath(_shared_cache))


@pytest.fixture(scope="session")
def _samples(tmp_path_factory):
    with perfdb.open(tmp_path_factory.mktemp("samples") / "perf.db", folder=ROOT / "sample_runs") as db:
        yield db


@pytest.fixture
def samples(_samples):
    """The sample runs, not to be changed."""
    if not os.path.exists(_samples.name):  # noqa: PTH110
        _samples.ingest("logs")
    return _samples


@pytest.fixture
def hostile(db, write):
    """Fills the database with names that would be markup, script or a Vega expression, and gives those names."""
    names = {
        "benchmark": "</script><img src=x onerror=window.broken=1>",
        "hardware": "<!--<script>&amp;\"'",
        "metric": "{{7*7}}'+warn(1)+'<b>",
    }
    rows = [
        names | {"commit": f"v1.{at}<i>", "value": 5 + 3 * (at > 5) + at % 2 / 100, "unit": "<u>", "better": "lower"}
        for at in range(12)
    ]
    db.ingest(write("rows.jsonl", rows))
    return next(db.export())
