import pytest


@pytest.fixture(autouse=True)
def run_count(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RUN_COUNT", str(tmp_path_factory.mktemp("count") / "runs"))
