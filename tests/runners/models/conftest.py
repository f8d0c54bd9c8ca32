import os
import sys

import pytest

from perfdb.runners.models.measure import measure
from perfdb.runners.models.request import ModelRequest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

CLASSIFIER = """
import torch

def build():
    layers = torch.nn.Linear(12, 40), torch.nn.ReLU(), torch.nn.Linear(40, 5)
    return torch.nn.Sequential(*layers), torch.randn(3, 12)
"""


@pytest.fixture(autouse=True)
def forget_imports(folder, monkeypatch):
    """A measuring process imports one tree and ends; this one goes on. Returns a function that starts afresh."""
    path = list(sys.path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        sys.path[:] = path
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(folder)):
                del sys.modules[name]

    yield forget
    forget()


@pytest.fixture
def measured(forget_imports):
    """measured("torch", "net.py:build", batch_size=2): the rows of a brief run in this process, by metric."""

    def measured(backend, model, **options):
        forget_imports()
        request = ModelRequest(backend, model, **{"threads": 1, "warmup_seconds": 0, "measure_seconds": 0, **options})
        return {row["metric"]: row for row in measure(request)}

    return measured


@pytest.fixture
def classifier(write):
    write("net.py", CLASSIFIER)
    return "net.py:build"
