import numpy as np
import onnx
import onnxruntime
import pytest

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.onnx.cache import cache_folder, digest
from perfdb.runners.models.onnx.export import exportable, fingerprint
from perfdb.runners.models.request import ModelRequest, identity, settled
from perfdb.runners.models.scoring import Reference

SCALED = """
import os, torch, settings

class Net(torch.nn.Linear):
    def forward(self, x):
        for _ in range(int(os.environ.get("REPEATS", 1))):
            y = super().forward(x)
        return y * settings.SCALE

def build():
    net = Net(4, 3)
    net.bias.data += float(open("bias.txt").read())
    return net, torch.ones(1, 4)
"""


def save(path, signature, body, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 19]> g {signature} {{ {body} }}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, path)
    return path


def product(path, batch="N", weights=None):
    weights = np.eye(3, dtype="float32") if weights is None else weights
    kind = "float16" if weights.dtype == "float16" else "float"
    return save(path, f"({kind}[{batch}, 3] x) => ({kind}[{batch}, 3] y)", "y = MatMul(x, w)", w=weights)


def test_one_export_serves_every_batch_size_and_precision(measured, capsys):
    points = [(1, "fp32"), (5, "fp32"), (3, "int8"), (2, "fp16"), (4, "int8")]
    runs = [measured("onnx", "bert-tiny", seq_len=8, batch_size=size, precision=kind) for size, kind in points]
    progress = capsys.readouterr().out
    assert (progress.count(" export "), progress.count(" convert ")) == (1, 2)
    errors = [run["output_error"]["value"] for run in runs]
    assert max(errors[:2]) == 0 < errors[3] < errors[2] < 20
    assert runs[1]["agreement"]["value"] == 100
    torch = measured("torch", "bert-tiny", seq_len=8, batch_size=5)["latency"]
    onnx = runs[1]["latency"]
    assert [field for field in ("benchmark", "backend", "params", "hardware") if torch[field] != onnx[field]] == [
        "backend"
    ]
    assert torch["env"]["inputs"] == onnx["env"]["inputs"]


def test_a_factory_is_exported_once(measured, classifier, capsys):
    for precision in ("fp32", "fp32", "int8"):
        assert measured("onnx", classifier, batch_size=3, precision=precision)["output_error"]["value"] < 9
    assert capsys.readouterr().out.count(" export ") == 1


def test_any_change_to_what_a_model_computes_changes_its_key(write, forget_imports, monkeypatch):
    def key():
        forget_imports()
        return digest(*fingerprint(exportable(settled(ModelRequest("onnx", "scaled.py:build")))))

    write("scaled.py", SCALED)
    write("settings.py", "SCALE = 2")
    write("bias.txt", "0")
    keys = [key()]
    assert key() == keys[0]
    for change in (
        lambda: write("settings.py", "SCALE = 3"),
        lambda: write("bias.txt", "1"),
        lambda: monkeypatch.setenv("REPEATS", "2"),
        lambda: write("settings.py", "import torch\nSCALE = 3\nEXPORTING = torch.onnx.is_in_onnx_export"),
    ):
        change()
        keys.append(key())
    assert len(set(keys)) == 5


def test_a_failed_export_says_why_and_leaves_nothing(measured, write):
    write("branch.py", "import torch\ndef build(): return (lambda x: x if x.sum() > 0 else -x), torch.ones(1, 2)")
    with pytest.raises(ModelError, match="cannot be exported to ONNX"):
        measured("onnx", "branch.py:build")
    assert list(cache_folder().iterdir()) == []


@pytest.mark.parametrize(
    "kind", ["float", "double", "float16", "bfloat16", "int8", "uint8", "int16", "int32", "int64", "bool", "string"]
)
def test_inputs_of_every_type_are_made(measured, kind):
    path = save("same.onnx", f"({kind}[batch, length] x) => ({kind}[batch, length] y)", "y = Identity(x)")
    rows = measured("onnx", path, batch_size=2, seq_len=5)
    assert rows["latency"]["env"]["inputs"].endswith("[2, 5]")
    assert "agreement" not in rows


@pytest.mark.parametrize(
    ("shape", "made"),
    [("N, C, H, W", [2, 3, 224, 224]), ("?, ?, ?, 3", [2, 224, 224, 3]), ("seq, batch, 4", [128, 2, 4])],
)
def test_free_axes_get_sizes_that_suit_them(measured, shape, made):
    path = save("gate.onnx", f"(float[{shape}] x) => (float[{shape}] y)", "y = Relu(x)")
    assert measured("onnx", path, batch_size=2)["latency"]["env"]["inputs"] == f"x float32{made}"


def test_a_file_gives_the_batch_size_and_precision_that_it_fixes(measured):
    path = product("half.onnx", 4, np.eye(3, dtype="float16"))
    params = measured("onnx", path)["latency"]["params"]
    assert params == identity(ModelRequest("onnx", path, threads=1)).params
    assert (params["batch_size"], params["precision"]) == (4, "fp16")
    for options, words in [
        ({"batch_size": 2}, "fixed at --batch-size 4"),
        ({"precision": "fp32"}, "stored in fp16"),
        ({"seq_len": 9}, "no free sequence axis"),
    ]:
        with pytest.raises(ModelError, match=words):
            measured("onnx", path, **options)


def test_a_changed_file_is_converted_again(measured):
    np.savez("test.npz", x=np.eye(3), labels=[0, 1, 2])
    shares = []
    for weights in (np.eye(3, dtype="float32"), np.eye(3, dtype="float32")[[0, 2, 1]]):
        path = product("mix.onnx", weights=weights)
        shares.append(measured("onnx", path, precision="int8", labels="test.npz", batch_size=2)["accuracy"]["value"])
    assert shares == pytest.approx([100, 100 / 3])


def test_int8_that_would_change_nothing_is_refused(measured):
    path = save("gate.onnx", "(float[N, 3] x) => (float[N, 3] y)", "y = Relu(x)")
    with pytest.raises(ModelError, match="no weights that int8 would change"):
        measured("onnx", path, precision="int8")


def test_a_provider_that_is_not_installed_is_an_error(measured):
    with pytest.raises(ModelError, match="has no vsinpu provider"):
        measured("onnx", product("mix.onnx"), provider="VSINPUExecutionProvider")


@pytest.mark.skipif("AzureExecutionProvider" not in onnxruntime.get_available_providers(), reason="needs that provider")
def test_a_provider_that_leaves_the_work_to_the_cpu_is_an_error(measured):
    """This provider starts without any endpoint, and takes none of the standard operators."""
    with pytest.raises(ModelError, match="leaves MatMul to the CPU"):
        measured("onnx", product("mix.onnx"), provider="azure")


@pytest.mark.parametrize(
    ("expected", "got", "agreement"),
    [
        ([[1.0, 0], [0, 1]], [[1.0, 0], [1, 0]], 50),
        ([[1.0, 0], [1, 0]], [[1.0, 0], [np.nan, np.nan]], 50),
        ([[1.0, 0], [1, 0]], [[1.0, 0], [np.inf, np.inf]], 50),
        ([[1.0], [2]], [[1.0], [3]], 50),
        ([[1.0, -np.inf], [0, 1]], [[1.0, -np.inf], [0, 1]], 100),
    ],
)
def test_agreement_counts_predictions_that_match(expected, got, agreement):
    inputs = [np.zeros(2)]
    reference = Reference.of(lambda _: np.array(expected), inputs, inputs)
    assert reference.compare(lambda _: np.array(got), inputs)[0] == agreement
