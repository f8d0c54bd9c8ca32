import os

import pytest


@pytest.fixture(autouse=True)
def run_count(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("RUN_COUNT", str(tmp_path_factory.mktemp("count") / "runs"))


@pytest.fixture
def program(write, folder, monkeypatch):
    """program("sbatch", "echo 5"): puts a stand-in shell script on the PATH."""
    monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
    return lambda name, script: write(f"bin/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
