"""A job's log may hold the output of several tools."""

import json
import sys

from logs import proof_point
from parsing import SAMPLES

TRTEXEC = """\
&&&& RUNNING TensorRT.trtexec [TensorRT v8601] # trtexec --onnx=heron.onnx --fp16
[01/05/2026-09:00:00] [I] === Performance summary ===
[01/05/2026-09:00:00] [I] Throughput: 250.5 qps
&&&& PASSED TensorRT.trtexec [TensorRT v8601] # trtexec --onnx=heron.onnx --fp16
"""
LLAMA = """\
| model | size | params | backend | ngl | test | t/s |
| --- | --- | --- | --- | --- | --- | --- |
| wren 1B Q8_0 | 1.20 GiB | 1.10 B | CUDA | 99 | tg128 | 95.25 ± 0.50 |

build: 5e6f7a8b (200)
"""
HYPERFINE = """\
Benchmark 1: ./sort
  Time (mean ± σ):     120.4 ms ±   2.1 ms    [User: 100.0 ms, System: 20.0 ms]
  Range (min … max):   118.0 ms … 125.0 ms    10 runs

"""


def runs(db):
    return sorted({(row["run"], row["backend"], row["status"]) for row in db.export()}, key=lambda run: run[1])


def throughputs(db):
    return sorted(row["value"] for row in db.export() if row["metric"] == "throughput")


def test_every_tools_runs_are_stored_once_and_survive_reingest(db, write):
    write("job.out", TRTEXEC + LLAMA + TRTEXEC.replace("250.5", "251.5"))
    assert (db.ingest("job.out").warnings, throughputs(db)) == ([], [95.25, 250.5, 251.5])
    before = runs(db)
    db.ingest("job.out"), db.reingest()
    assert runs(db) == before


def test_a_log_that_grows_by_another_tool_keeps_its_earlier_run(db, write):
    write("job.out", TRTEXEC)
    db.ingest("job.out")
    (first,) = runs(db)
    write("job.out", TRTEXEC + LLAMA)
    assert (db.ingest("job.out").added, throughputs(db)) == (1, [95.25, 250.5])
    assert first in runs(db)


def test_a_tool_in_the_middle_of_a_long_log_is_found(db, write):
    chatter = "copying the data set to the node's own disk\n" * 12_000
    write("job.out", TRTEXEC + chatter + LLAMA + chatter)
    db.ingest("job.out")
    assert throughputs(db) == [95.25, 250.5]


def test_a_tool_that_failed_is_stored_beside_one_that_did_not(db, write):
    lines = TRTEXEC.splitlines(keepends=True)
    write("job.out", lines[0] + lines[-1].replace("PASSED", "FAILED") + LLAMA)
    db.ingest("job.out")
    assert [status for _, _, status in runs(db)] == ["ok", "failed"]


def test_one_run_printed_in_two_forms_is_stored_once(db, write):
    table = "| Command | Mean [ms] | Min [ms] | Max [ms] | Relative |\n|:---|---:|---:|---:|---:|\n"
    write("job.out", f"{HYPERFINE}{table}| `./sort` | 120.4 ± 2.1 | 118.0 | 125.0 | 1.00 |\n")
    assert db.ingest("job.out").added == 1


def test_naming_a_format_reads_only_that_tool(db, write):
    write("job.log", proof_point() + (SAMPLES / "bmrt-test/lanenet.log").read_text())
    db.ingest("job.log", format="groqflow")
    assert "bmruntime" not in {row["backend"] for row in db.export()}


def test_a_launched_command_gives_every_tools_runs(db, cli, write):
    write("job.py", f"print({json.dumps(TRTEXEC + LLAMA)})")
    assert cli("run", "command", "--benchmark", "job", "--runs", 1, "--", sys.executable, "job.py").code == 0
    assert throughputs(db) == [95.25, 250.5]


def test_a_row_copied_into_two_tables_is_one_run(db, write):
    names, row = "Hardware,Num of Hardware,Framework,Model,Batch Size", "L4,1,vLLM,heron,4"
    write("tables/all.csv", f"{names},Latency,Throughput\n{row},2.5,320.123456789\n{row},2.5,321.987654321\n")
    write("tables/plot.csv", f"{names},Throughput\n{row},320.1234568\n")
    db.ingest("tables")
    assert len(runs(db)) == 2
