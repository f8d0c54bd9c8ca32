import statistics
from pathlib import Path

import numpy as np
import pytest
import torch

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.loading import architectures
from perfdb.runners.models.measure import load
from perfdb.runners.models.request import ModelRequest, identity
from perfdb.runners.models.torch import backend as torch_backend

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.mark.parametrize(
    ("name", "count"), [("BertTiny", 4_385_920 + 258), ("ResNet18", 11_689_512), ("TransformerLm", 7_878_144)]
)
def test_built_ins_have_their_documented_size(name, count):
    with torch.device("meta"):
        assert sum(weight.numel() for weight in getattr(architectures, name)().parameters()) == count


@pytest.mark.parametrize(
    ("model", "seq_len", "shape"),
    [("bert-tiny", 8, (1, 2)), ("resnet18", None, (1, 1000)), ("transformer-lm", 8, (1, 8, 8192))],
)
def test_built_ins_are_the_same_each_time(model, seq_len, shape):
    first, second = (load(ModelRequest("torch", model, seq_len=seq_len, threads=1))[1].step() for _ in range(2))
    assert first.shape == shape
    assert torch.equal(first, second)


def test_latency_keeps_its_samples_and_leaves_the_warm_up_out_of_its_value(measured, classifier):
    rows = measured("torch", classifier, batch_size=8)
    latency = rows["latency"]
    assert (latency["warmup"], len(latency["samples"])) == (3, 13)
    assert latency["value"] == statistics.median(latency["samples"][3:])
    assert rows["latency_p90"]["value"] == sorted(latency["samples"][3:])[8]
    assert rows["throughput"]["value"] == 8 / latency["value"]
    assert set(rows) == {"latency", "latency_p90", "throughput", "load_time", "agreement", "output_error"}
    assert latency["env"]["inputs"] == "input float32[8, 12]"
    assert latency["env"]["intra_op_threads"] == 1


@pytest.mark.parametrize(
    ("precision", "least", "most"), [("fp32", 0, 0), ("fp16", 0.001, 0.2), ("bf16", 0.1, 2), ("int8", 0.2, 9)]
)
def test_each_precision_leaves_its_mark_on_the_outputs(measured, classifier, precision, least, most):
    assert least <= measured("torch", classifier, precision=precision, batch_size=3)["output_error"]["value"] <= most


def test_int8_that_would_change_nothing_is_refused(measured, write):
    write("edge.py", "import torch\ndef build(): return torch.nn.Conv2d(3, 2, 1)")
    with pytest.raises(ModelError, match="no Linear"):
        measured("torch", "edge.py:build", precision="int8")


def test_int8_runs_through_torchs_own_transformer_layer(measured, write):
    layer = "torch.nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)"
    write("layer.py", f"import torch\ndef build(): return {layer}, torch.randn(1, 4, 8)")
    assert measured("torch", "layer.py:build", precision="int8")["output_error"]["value"] > 0.01


@pytest.mark.parametrize("options", [{}, {"precision": "bf16"}, {"compile": "torchscript"}])
def test_a_training_step_updates_the_weights(classifier, options):
    workload = load(ModelRequest("torch", classifier, mode="train", threads=1, **options))[1]
    weight = workload.step.args[0].module.parameters().__next__()
    before = weight.detach().clone()
    workload.step()
    assert not torch.equal(weight, before)


def test_training_with_dropout_and_batch_norm_is_scored_without_them(measured, write):
    layers = "nn.Linear(4, 6), nn.BatchNorm1d(6), nn.Dropout(0.5)"
    write(
        "noisy.py",
        f"import torch\nfrom torch import nn\ndef build(): return nn.Sequential({layers}), torch.randn(4, 4)",
    )
    for compiler in (None, "torchscript"):
        rows = measured("torch", "noisy.py:build", mode="train", batch_size=4, compile=compiler)
        assert (rows["output_error"]["value"], rows["latency"]["params"]["mode"]) == (0, "train")


def test_torchscript_reports_its_compile_time(measured, classifier):
    rows = measured("torch", classifier, compile="jit")
    assert (rows["compile_time"]["params"]["compile"], rows["agreement"]["value"]) == ("torchscript", 100)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_missing_gpu_is_an_error(measured, classifier):
    with pytest.raises(ModelError, match="no cuda:0"):
        measured("torch", classifier, device="cuda")


@pytest.mark.parametrize(
    ("code", "inputs"),
    [
        ("def build(batch_size, seq_len=7): return L, torch.ones(batch_size, seq_len, 4)", "input float32[2, 7, 4]"),
        ("def build(): return L, {'input': numpy.ones((5, 4))}", "input float32[2, 4]"),
        ("def build(): return {'model': L, 'inputs': [torch.ones(1, 4)]}", "input float32[2, 4]"),
        ("def build(): return L", "input float32[2, 4]"),
        ("build = L; L.example_inputs = torch.ones(1, 9, 4)", "input float32[2, 9, 4]"),
        ("def build(): return (lambda a, b: a + b), torch.ones(1, 3), torch.ones(3)", "a float32[2, 3], b float32[3]"),
    ],
)
def test_a_factory_may_take_many_forms(measured, write, code, inputs):
    write("forms.py", f"import numpy, torch\nL = torch.nn.Linear(4, 3)\n{code}")
    assert measured("torch", "forms.py:build", batch_size=2)["latency"]["env"]["inputs"] == inputs


@pytest.mark.parametrize(
    ("code", "options", "words"),
    [
        ("def built(): pass  # No longer build.", {}, "Did you mean built?"),
        ("def build(): pass", {}, "returns NoneType"),
        ("def build(depth): pass", {}, "needs depth"),
        ("def build(): return L, torch.ones(1, 4)", {"seq_len": 9}, "no parameter called seq_len"),
        ("def build(batch_size): return L, torch.ones(1, 4)", {"batch_size": 8}, "no axis of its inputs is 8"),
        ("def build(): return L, torch.ones(1, 5)", {}, "fails on inputs of shape [1, 5]"),
        ("def build(): return torch.empty(2**60, dtype=torch.int8)", {}, "out of memory"),
    ],
)
def test_a_factory_that_cannot_be_measured_says_why(measured, write, code, options, words):
    write("wrong.py", f"import torch\nL = torch.nn.Linear(4, 3)\n{code}")
    with pytest.raises(ModelError) as failure:
        measured("torch", "wrong.py:build", **options)
    assert words in str(failure.value)


def test_a_traceback_starts_in_the_users_own_code(measured, write, capsys):
    write("broken.py", "def build():\n    return 1 / 0")
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        measured("torch", "broken.py:build")
    assert capsys.readouterr().err.count("  File ") == 1


def test_a_worktree_imports_its_own_code_and_not_the_installed_checkouts(write, git, folder, monkeypatch):
    write("lib/sizes.py", "WIDTH = 3")
    write("bench/net.py", "import sizes, torch\ndef build(): return torch.nn.Linear(sizes.WIDTH, 2)")
    git("add", ".")
    git.commit()
    git("worktree", "add", "--detach", "old")
    write("lib/sizes.py", "WIDTH = 9")
    monkeypatch.syspath_prepend(folder / "lib")
    monkeypatch.chdir(folder / "old")
    assert load(ModelRequest("torch", "bench/net.py:build"))[1].inputs["input"].shape == (1, 3)


def test_a_pt2_file_gives_its_own_batch_size_and_refuses_another(measured):
    torch.export.save(torch.export.export(torch.nn.Linear(4, 3), (torch.ones(6, 4),)), "head.pt2")
    params = measured("torch", "head.pt2")["latency"]["params"]
    assert params == identity(ModelRequest("torch", "head.pt2", threads=1)).params
    assert params["batch_size"] == 6
    with pytest.raises(ModelError, match="fixed at --batch-size 6"):
        measured("torch", "head.pt2", batch_size=2)


def test_a_pt2_file_follows_its_dynamic_axes(measured):
    free = ({0: torch.export.Dim("batch"), 1: torch.export.Dim("length")},)
    program = torch.export.export(torch.nn.Linear(4, 3), (torch.ones(2, 3, 4),), dynamic_shapes=free)
    torch.export.save(program, "free.pt2")
    rows = measured("torch", "free.pt2", batch_size=5, seq_len=7, precision="bf16")
    assert rows["latency"]["env"]["inputs"].endswith("[5, 7, 4]")


@pytest.mark.parametrize("backend", ["torch", "onnx"])
def test_a_torchscript_file_runs_under_both_backends(measured, backend):
    torch.jit.script(torch.nn.Sequential(torch.nn.Linear(4, 3))).save("head.pt")
    assert measured(backend, "head.pt", batch_size=2)["agreement"]["value"] == 100


class Marker:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_pickled_model_is_not_loaded(measured):
    torch.save(Marker(), "whole.pt")
    with pytest.raises(ModelError, match="is a pickle"):
        measured("torch", "whole.pt")
    assert not Path("unpickled").exists()


def test_a_pickled_object_in_a_pt2_file_is_not_loaded(measured):
    program = torch.export.export(torch.nn.Linear(4, 3), (torch.ones(1, 4),))
    program._example_inputs = ((Marker(),), {})
    torch.export.save(program, "head.pt2")
    with pytest.raises(ModelError, match="plain tensors"):
        measured("torch", "head.pt2")
    assert not Path("unpickled").exists()


def test_a_transformers_folder_keeps_its_head(measured):
    from transformers import BertConfig, BertForSequenceClassification

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertForSequenceClassification(BertConfig(vocab_size=50, **sizes)).save_pretrained("intents")
    row = measured("torch", "hf:./intents", seq_len=6, batch_size=5, precision="int8")["agreement"]
    assert (row["benchmark"], row["env"]["architecture"]) == ("intents", "BertForSequenceClassification")
    assert row["label"].endswith("of 32")
    assert row["env"]["inputs"].startswith("input_ids int64[5, 6]")


@pytest.mark.parametrize("batch_size", [1, 3, 8])
def test_accuracy_counts_each_label_once_at_any_batch_size(measured, write, batch_size):
    write("same.py", "import torch\ndef build(): return torch.nn.Identity(), torch.ones(1, 3)")
    np.savez("test.npz", x=np.eye(3)[[0, 1, 2, 0, 1]], labels=[0, 1, 2, 2, -100])
    assert measured("torch", "same.py:build", labels="test.npz", batch_size=batch_size)["accuracy"]["value"] == 75


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"x": np.ones((2, 12))}, "no array is called labels"),
        ({"x": np.ones((2, 9)), "labels": [0, 1]}, "need [2, 12]"),
        ({"x": np.ones((2, 12)), "labels": [0, 5]}, "has 5 classes"),
        ({"x": np.ones((2, 12)), "labels": [0.5, 1]}, "class numbers"),
        ({"x": np.ones((2, 12)), "labels": np.eye(5)[:2]}, "predictions have [2]"),
        ({"x": np.array([{}]), "labels": [0]}, "plain arrays"),
    ],
)
def test_a_labelled_file_that_does_not_fit_is_refused(measured, classifier, arrays, words):
    np.savez("test.npz", **arrays)
    with pytest.raises(ModelError) as failure:
        measured("torch", classifier, labels="test.npz")
    assert words in str(failure.value)


@pytest.mark.parametrize(
    ("line", "capability", "marked"),
    [
        ("pass", (9, 0), False),
        ("torch.set_float32_matmul_precision('high')", (9, 0), True),
        ("torch.backends.cuda.matmul.fp32_precision = 'tf32'", (9, 0), True),
        ("torch.set_float32_matmul_precision('high')", (7, 5), False),
    ],
)
def test_a_run_with_tf32_on_is_a_series_of_its_own(measured, write, monkeypatch, line, capability, marked):
    """No GPU is at hand, so the model runs on the CPU, and torch's real settings are read as for a CUDA device."""
    real = torch_backend.uses_tf32
    monkeypatch.setattr(torch_backend, "uses_tf32", lambda _: real(torch.device("cuda:0")))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    write("net.py", f"import torch\ndef build():\n    {line}\n    return torch.nn.Linear(2, 2), torch.ones(1, 2)\n")
    try:
        assert measured("torch", "net.py:build")["latency"]["params"].get("tf32", False) == marked
    finally:
        torch.set_float32_matmul_precision("highest")
