import json
import subprocess
import sys

import pytest

from perfdb.errors import MissingExtraError, UsageError
from perfdb.runners.models.request import ModelRequest, check, command, identity


@pytest.mark.parametrize(
    ("backend", "model", "options", "words"),
    [
        ("torch", "bert-tniy", {}, "Did you mean bert-tiny?"),
        ("torch", "acme/parser", {}, "Did you mean hf:acme/parser?"),
        ("torch", "net.py", {}, "net.py:build"),
        ("torch", "net.onnx", {}, "perfdb run onnx"),
        ("onnx", "bert-tiny", {"precision": "bf16"}, "fp32, fp16 or int8"),
        ("onnx", "bert-tiny", {"mode": "train"}, "only infers"),
        ("onnx", "bert-tiny", {"compile": "inductor"}, "--compile is for torch"),
        ("onnx", "bert-tiny", {"provider": "cpu", "device": "cuda"}, "does not run on cuda:0"),
        ("torch", "bert-tiny", {"provider": "cuda"}, "use --device"),
        ("torch", "bert-tiny", {"precision": "int8", "mode": "train"}, "only for inference"),
        ("torch", "bert-tiny", {"batch_size": 0}, "at least 1"),
        ("torch", "resnet18", {"seq_len": 64}, "no sequence length"),
    ],
)
def test_what_cannot_run_is_refused_beforehand(backend, model, options, words):
    with pytest.raises(UsageError) as refusal:
        check(ModelRequest(backend, model, **options))
    assert words in str(refusal.value)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match="hf extra"):
        check(ModelRequest("torch", "hf:acme/parser"))


def test_a_mistyped_factory_is_refused_before_anything_runs(folder, write):
    write("net.py", "def build(): ...")
    with pytest.raises(UsageError, match=r"no function biuld\. Did you mean build\?"):
        check(ModelRequest("torch", "net.py:biuld"), folder)


def test_a_file_is_looked_for_only_in_a_given_folder(folder):
    request = ModelRequest("torch", "later.py:build")
    check(request)
    with pytest.raises(UsageError, match="no such file"):
        check(request, folder)


def test_the_backends_differ_in_nothing_but_their_name():
    torch = identity(ModelRequest("torch", "bert-tiny", precision="float16", device="cuda", compile="none"))
    onnx = identity(ModelRequest("onnx", "bert-tiny", 1, "fp16", 128, provider="CUDAExecutionProvider"))
    assert torch == ("bert-tiny", "torch", {"batch_size": 1, "precision": "fp16", "seq_len": 128})
    assert onnx == torch._replace(backend="onnxruntime")


def test_files_that_are_all_called_model_are_told_apart():
    names = [identity(ModelRequest("onnx", path)).benchmark for path in ("a/onnx/model.onnx", "b/model.onnx", "c.onnx")]
    assert names == ["a", "b", "c"]


def test_the_request_imports_no_heavy_library():
    code = "import sys, perfdb.runners.models.measure; print({'torch', 'onnx', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_work_done_apart_is_no_part_of_the_peak_memory():
    code = (
        "from resource import *; from perfdb.runners.models.isolation import in_own_process;"
        "print(in_own_process(lambda: len(b'x' * 2**26)), getrusage(RUSAGE_CHILDREN).ru_maxrss)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == f"{2**26} 0\n"


def test_the_process_prints_progress_and_a_run_that_ingests(write, cli):
    from onnx import parser

    text = '<ir_version: 9, opset_import: ["": 18]> g (float[N, 6] x) => (float[N, 6] y) { y = Relu(x) }'
    write("gate.onnx", parser.parse_model(text).SerializeToString())
    request = ModelRequest("onnx", "gate.onnx", batch_size=4, warmup_seconds=0, measure_seconds=0)
    done = subprocess.run(command(request), capture_output=True, text=True, check=True)
    assert "perfdb-progress measure 0 1\n" in done.stdout
    assert cli("ingest", write("gate.log", done.stdout)).code == 0
    rows = [json.loads(line) for line in cli("export", "--format", "jsonl").out.splitlines()]
    assert len({row["run"] for row in rows}) == 1
    assert {(row["metric"], row["better"]) for row in rows} >= {("latency", "lower"), ("throughput", "higher")}
    assert tuple(rows[0][field] for field in ("benchmark", "backend", "params")) == identity(request)


def test_the_process_fails_with_one_line(write):
    write("torn.onnx", b"\x08\x07 not a model")
    done = subprocess.run(command(ModelRequest("onnx", "torn.onnx")), capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("perfdb-failure: onnxruntime cannot load torn.onnx")
    assert done.stderr.count("\n") == 1
