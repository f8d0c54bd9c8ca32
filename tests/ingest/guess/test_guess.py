"""Files that no format knows. Every figure is invented."""

import json

import pytest

from perfdb.ingest.document import Document
from perfdb.ingest.format import Priority
from perfdb.ingest.formats.general.guessed import FORMAT
from perfdb.ingest.guess.rule import guess_rule
from perfdb.ingest.pipeline.normalise import normal_run
from perfdb.ingest.rules.formats import proved_format
from perfdb.ingest.rules.tables.writing import rule_text
from perfdb.terms.params import show_params

ROW = {"model": "elm", "gpu": "A100", "batch_size": 8, "latency_ms": 4.0, "throughput (img/s)": 2000}
PLAIN = ["elm A100 b8: latency=0.004s throughput=2000samples/s"]
READ = {
    "a.csv": ("model,gpu,batch_size,latency_ms,throughput (img/s)\nelm,A100,8,4.0,2000\n", PLAIN),
    "saved.csv": ("Tuesday;;;;\n\nModel;GPU;Batch Size;Latency;Throughput\n;;;ms;img/s\nelm;A100;8;4,0;2000\n", PLAIN),
    "a.tsv": ("model\tgpu\tbs\tlatency\tthroughput\nelm\tA100\t8\t4.0 ± 0.1 ms\t2,000 img/s\n", PLAIN),
    "a.json": (json.dumps(ROW, indent=1), PLAIN),
    "a.jsonl": (json.dumps(ROW) + "\n", PLAIN),
    "amid.log": (f"starting\n{json.dumps(ROW, indent=1)}\nbye\n", PLAIN),
    "a.yaml": ("- " + "\n  ".join(f"{key}: {value}" for key, value in ROW.items()), PLAIN),
    "a.md": (
        "On an A100\n\n| Model | Batch | Latency (ms) | img/s |\n|---|---|---|---|\n| elm | 8 | 4 | **2000** |\n",
        PLAIN,
    ),
    "aligned.txt": (
        "GPU: A100\n\nModel  Batch Size  Latency (ms)  img/s\nelm    8           4.0           2000\n",
        PLAIN,
    ),
    "long.csv": ("key,value,unit\nmodel,elm,\ngpu,A100,\nbs,8,\nseed,3,\nlatency,4,ms\nspeed,2000,img/s\n", PLAIN),
    "labels.log": ("Model: elm\nDevice: cuda:0\nGPU: A100\nBatch size: 8\nLatency: 4.0 ms (2000 img/s)\n", PLAIN),
    "failures.csv": (
        "model,latency_ms,accuracy,status\nelm,4.25,N/A,ok\nash,OOM,,\nfir,N/A,N/A,\noak,1.25,0.5,error\nTotal,5.5,,\n",
        [
            "elm: latency=0.00425s",
            "ash: out of memory",
            "fir: accuracy is N/A",
            "oak: latency=0.00125s accuracy=0.5 error",
        ],
    ),
    "settings.csv": (
        "target_qps,timeout_s,fused,run,latency_ms,wibble\n5,30,no,1,4.25,0.312\n5,30,yes,2,3.25,0.417\n",
        [
            "fused=no target_qps=5 timeout_s=30: latency=0.00425s wibble=0.312",
            "fused=yes target_qps=5 timeout_s=30: latency=0.00325s wibble=0.417",
        ],
    ),
    "names.csv": ("model,params,latency_ms\n5s,7B,4.25\n", ["5s params=7B: latency=0.00425s"]),
    "devices.md": (
        "## Throughput (img/s)\n\n| Model | A100 | T4 | speedup |\n|---|---|---|---|\n| elm | 2000 | OOM | 2x |\n",
        ["elm A100: throughput=2000samples/s", "elm T4: out of memory"],
    ),
    "backends.csv": ("model,torch_ms,onnx_ms\nelm,4.25,3\n", ["elm torch: time=0.00425s", "elm onnx: time=0.003s"]),
    "sizes.csv": ("Latency (ms),bs=1,bs=8\nelm,1.25,4\n", ["elm b1: latency=0.00125s", "elm b8: latency=0.004s"]),
    "transposed.md": (
        "| Metric | PyTorch | TensorRT |\n|---|---|---|\n| Mean latency (ms) | 4.25 | 1.25 |\n",
        ["PyTorch: latency_mean=0.00425s", "TensorRT: latency_mean=0.00125s"],
    ),
    "nested.json": (
        json.dumps(
            {
                "config": {"dtype": "float16", "timeout_s": 30},
                "results": {"elm": {"onnx": {"batch_1": {"latency": {"p99": 4.25}}, "batch_8": {"error": "OOM"}}}},
            }
        ),
        ["elm onnx fp16 b1: latency_p99=4.25", "elm onnx fp16 b8: out of memory"],
    ),
    "lists.json": ('{"batch": [1, 8], "latency_ms": [1.25, 4.5]}', ["b1: latency=0.00125s", "b8: latency=0.0045s"]),
    "epochs.csv": ("epoch,lr,val_loss\n1,0.01,0.912\n2,0.005,0.512\n", ["val_loss=0.512"]),
    "steps.log": (
        "step 10 | loss: 8.1 | tps: 7,282\nstep 20 | loss: 7.1 | tps: 7,300\nstep 30 | loss: 6.5 | tps: 7,290\n",
        ["loss=6.5 tps=7290tokens/s"],
    ),
    "cases.log": (
        "elm: latency 4.25 ms, 235 img/s\nash: latency 9.25 ms\nOutput: a.bin\n",
        ["case=elm: latency=0.00425s throughput=235samples/s", "case=ash: latency=0.00925s"],
    ),
    "sections.log": (
        "== elm ==\nBatch size: 1\n  Latency (ms):\n    mean: 4.25\n\n== ash ==\nBatch size: 1\n  Latency (ms):\n"
        "    mean: 7.25\nBatch size: 8\ntorch.OutOfMemoryError: CUDA out of memory.\n",
        [
            "b1 section=elm: latency_mean=0.00425s",
            "b1 section=ash: latency_mean=0.00725s",
            "b8 section=ash: out of memory",
        ],
    ),
    "parts.log": ("Latency: 4.25 ms\nTotal time: 1 min 20.5 s\n", ["latency=0.00425s"]),
    "spreads.log": (
        "Latency: 1.25s ± 0.04s\nPeak memory: 12.5 MB +/- 0.25 MB\n",
        ["latency=1.25s peak_memory=1.25e+07B"],
    ),
    "bench_bounds.log": (
        "Warming up for 3.0000 s\nelm   time:   [1.125 ms 1.250 ms 1.375 ms]\nFound 2 outliers (2.00%)\n",
        ["time=0.00125s"],
    ),
    "shares.log": (
        "Mix: 35% reads, 65% writes\nAudio duration: 36.25 s\nThroughput: 9125000 ops/s (9.1M ops/s)\n"
        "91.25% accuracy\n",
        ["throughput=9.125e+06ops/s accuracy=91.25%"],
    ),
    "padded.log": (
        "Avg. latency    4.25 ms\nqueries / second    6.25 M\n",
        ["latency_mean=0.00425s throughput=6.25e+06queries/s"],
    ),
    "one_unit.log": ("mean 4.25 ms  p99 6.25\n", ["time_mean=0.00425s time_p99=0.00625s"]),
    "words.log": (
        "sync=on SET p50=1.25 ms\nsync=off SET p50=0.75 ms\n",
        ["sync=on: time_median=0.00125s", "sync=off: time_median=0.00075s"],
    ),
    "offered.csv": (
        "rate/s,p99_ms\n500,4.25\n1000,6.25\n",
        ["rate_s=500: time_p99=0.00425s", "rate_s=1000: time_p99=0.00625s"],
    ),
    "bench_least.log": (
        "step_s mean 12.25 min 11.75 max 17.25\n",
        ["step_time_mean=12.25s step_time_min=11.75s step_time_max=17.25s"],
    ),
    "timing.log": (
        "Elm results for k = 2:\nElapsed: 10.375\nAsh results for k = 2:\nElapsed: 12.625\n",
        ["section=Elm results for k = 2: elapsed=10.375", "section=Ash results for k = 2: elapsed=12.625"],
    ),
    "mix.csv": ("model,traffic,latency_ms,preemptions\nelm,mixed,4.25,3\n", ["elm traffic=mixed: latency=0.00425s"]),
    "either_way.csv": (
        "model,speed\nelm,29.75 fps\nash,0.25 ms\nfir,9.25 fps\n",
        ["elm: throughput=29.75samples/s", "ash: throughput_time=0.00025s", "fir: throughput=9.25samples/s"],
    ),
    "unmeasured.csv": (
        "model,latency_ms,load_ms,correct\nelm,4.25,-1,PASS\nash,5.25,2.5,FAIL\n",
        ["elm: latency=0.00425s", "ash: latency=0.00525s load_time=0.0025s FAIL"],
    ),
    "rivals.csv": (
        "kernel,version,latency_ms\nadd,v0,4.25\nadd,v1,3.25\n",
        ["add version=v0: latency=0.00425s", "add version=v1: latency=0.00325s"],
    ),
    "upgrade.csv": (
        "commit,torch_version,latency_ms\nabc1234,2.1.0,4.25\ndef5678,2.2.0,3.25\n",
        ["latency=0.00425s", "latency=0.00325s"],
    ),
    "own_batch.json": (
        '{"latency_ms": 4.25, "rows_per_min": 120, "parity": {"batch": 8, "error_max": 0.125}}',
        ["parity_batch=8: latency=0.00425s throughput=2rows/s parity_error_max=0.125"],
    ),
    "bounds.md": (
        "| | fp32 | int8 | int8 against fp32 |\n|---|---|---|---|\n| Latency (ms) | 4.25 | 2.25 | 0.53x |\n"
        "| Recall | 98.25% [97.5, 99.0] | 97.25% [96.5, 98.0] | -1 points |\n",
        ["fp32: latency=0.00425s recall=98.25%", "int8: latency=0.00225s recall=97.25%"],
    ),
    "sizes_used.csv": (
        "message_mb,steady_mb,batch_gflops,latency_ms\n64,5733,1.25,4.25\n96,5811,2.5,5.25\n",
        [
            "batch_gflops=1.25 message_mb=64: steady=5.733e+09B latency=0.00425s",
            "batch_gflops=2.5 message_mb=96: steady=5.811e+09B latency=0.00525s",
        ],
    ),
    "index.csv": (",latency_ms\nelm,4.25\n", ["elm: latency=0.00425s"]),
    "either_chip.json": (
        '{"gpu": "A100", "cpu_fp32": {"latency_ms": 40.25}, "gpu_fp32": {"latency_ms": 4.25}}',
        ["cpu_fp32: latency=0.04025s", "gpu_fp32: latency=0.00425s"],
    ),
    "stacks.md": (
        "## Latency (of 20, ms)\n\n| Model | torch.compile | ORT weight-only |\n|---|---|---|\n| elm | 4.25 | 2.25 |\n",
        ["elm torch.compile: latency=0.00425s", "elm ORT weight-only: latency=0.00225s"],
    ),
}
LOOKALIKES = {
    "serve.yaml": "model: elm\nbatch_size: 8\nmax_latency_ms: 100\ntimeout_s: 30\ngpu_memory_utilization: 0.9\n",
    "train.yaml": "loss: {weight: 0.25}\nlr: 0.000125\ntarget_accuracy: 0.759\nfps: 30\neval_interval: 50\n",
    "load.yaml": "- {name: chat, qps: 2.5, duration_s: 60}\n- {name: code, qps: 10, duration_s: 120}\n",
    "cards.csv": "gpu,fp16_tflops,tdp_w,price_per_hour\nA100,312.5,400,3.67\nT4,65.13,70,0.35\n",
    "gates.json": '{"thresholds": {"latency_p99_ms": 12.25, "accuracy": 0.912}}',
    "package-lock.json": '{"packages": {"ms": {"version": "2.1.3", "time": 1.234}}}',
    "clips.jsonl": '{"audio_filepath": "a.wav", "duration": 3.214}\n{"audio_filepath": "b.wav", "duration": 1.875}\n',
    "track.csv": "time,lat,lon,accuracy,speed\n1,51.512,0.124,4.512,1.25\n2,51.513,0.125,3.912,1.31\n",
    "gpu.csv": "timestamp,utilization.gpu [%],power.draw [W]\n2026/01/01 10:00:00,99 %,250.25 W\n",
    "load.csv": "timestamp,latency_ms,cpu\n2026-01-01T10:00:00,53.625,14.25\n2026-01-01T10:01:00,78.125,15.75\n",
    "system_metrics.csv": "requests,errors,total_latency_ms\n120,2,3600\n122,2,3650\n",
    "plan.md": "## Performance targets\n\n| Model | Latency (ms) |\n|---|---|\n| elm | 4.25 |\n| ash | 6.25 |\n",
    "bench.py": "latency_ms = 4.25\nprint('Latency: 4.25 ms')\n",
    "notes.md": "The mean latency was 4.25 ms.\n\n| Option | Default |\n|---|---|\n| timeout_ms | 30 |\n",
    "setup.log": "Downloading a.whl (12.5 MB) at 3.25 MB/s\nLoading weights took 4.25 seconds\nFinished in 2.31s\n",
    "results_server.log": "Loading:  25% Completed | 1/4 [00:00<00:00, 4.68it/s]\nAverage latency: 0 ms\n",
}


def runs_of(text, path, format=FORMAT):
    document = Document.of(text, path)
    return [normal_run(run) for run in format.parse(document)] if format.recognise(document) else []


def in_brief(run):
    work = " ".join(filter(None, (run.benchmark, run.backend, run.hardware, show_params(run.params))))
    figures = [f"{result.metric}={result.value:g}{result.unit}" for result in run.results]
    return f"{work}: {' '.join([*figures, run.failure or ''])}".strip(": ")


@pytest.mark.parametrize("path", READ)
def test_a_file_is_read_with_no_set_up_and_its_written_rule_reads_it_alike(path, tmp_path):
    text, expected = READ[path]
    runs = runs_of(text, path)
    assert list(map(in_brief, runs)) == expected
    (tmp_path / "rule.yaml").write_text(rule_text(guess_rule(Document.of(text, path))))
    assert runs_of(text, path, proved_format(tmp_path / "rule.yaml", Priority.USER)[0]) == runs


@pytest.mark.parametrize("path", LOOKALIKES)
def test_a_lookalike_gives_no_run(path):
    assert runs_of(LOOKALIKES[path], path) == []


def test_an_unknown_measure_has_no_unit_and_no_direction():
    run, _ = runs_of(READ["settings.csv"][0], "a.csv")
    assert [(result.unit, result.better) for result in run.results] == [("s", "lower"), ("", None)]


@pytest.mark.parametrize("column", ["notes", "rank", "mode", "wibble", "device", "id"])
def test_rows_that_differ_in_any_other_column_are_different_work(column):
    first, second = runs_of(f"model,{column},latency_ms\nelm,left,4.25\nelm,right,5.25\n", "a.csv")
    assert (first.params, first.hardware) != (second.params, second.hardware)


@pytest.mark.parametrize(
    ("label", "numbers", "series"), [("Batch", (1, 8, 32), 3), ("threads", (1, 2, 3), 3), ("batch", (10, 20, 30), 1)]
)
def test_a_sweep_of_throughput_lines_is_not_taken_for_the_samples_of_one_run(db, write, label, numbers, series):
    lines = (f"{label}={number} | Throughput={140.5 + number} samples/sec\n" for number in numbers)
    db.ingest(write("sweep.log", "".join(lines)))
    assert len({str(row.get("params")) for row in db.export()}) == series


def test_a_workbook_is_read_sheet_by_sheet(db, folder):
    from openpyxl import Workbook

    workbook = Workbook()
    for sheet, accuracy in ((workbook.active, 0.755), (workbook.create_sheet("pruned"), 0.705)):
        sheet.append(["model", "accuracy"])
        sheet.append(["elm", accuracy])
        sheet["B2"].number_format = "0.0%"
    workbook.save(folder / "results.xlsx")
    db.ingest("results.xlsx")
    assert sorted((row["params"]["section"], row["value"], row["unit"]) for row in db.export()) == [
        ("Sheet", 75.5, "%"),
        ("pruned", 70.5, "%"),
    ]


def test_a_damaged_file_is_no_error_and_is_named_with_its_fault_if_it_may_hold_results(db, write):
    summary = db.ingest(write("results.json", '[{"latency_ms": 4.25}, {"lat'), write("chart.yaml", "time: {{ .x }\n"))
    assert not summary.unreadable
    assert sorted("cut off" in notice.message for notice in summary.no_result) == [False, True]


def test_the_summary_says_how_each_kind_was_read_and_a_corrected_rule_replaces_the_guess(cli, write):
    write("logs/a.csv", "model,latency\nelm,4.25\n"), write("logs/b.csv", "model,latency\nash,5.25\n")
    assert (
        "logs/a.csv and 1 like it:\n  results: latency ↓\n  context: benchmark from model" in cli("ingest", "logs").out
    )
    write(
        "rule.yaml",
        cli("formats", "suggest", "logs/a.csv").out.replace("metric: latency,", "metric: latency, unit: ms,"),
    )
    write("perfdb.yaml", "formats: [rule.yaml]")
    cli("reingest")
    assert sorted(row["value"] for row in cli("list", "--format", "json").rows) == [0.00425, 0.00525]
