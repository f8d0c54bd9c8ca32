"""The profilers that state their totals themselves."""

import json
from pathlib import Path

import pytest

from perfdb.errors import ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.profiles.read import profile_in, profile_within

NSYS = """\
Generating SQLite file heron.sqlite from heron.nsys-rep
Processing [heron.sqlite] with [/opt/nsight/reports/cuda_api_sum.py]...
Time (%),Total Time (ns),Num Calls,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name
100.0,9000,10,900.0,900.0,890,910,5.0,cudaDeviceSynchronize

Processing [heron.sqlite] with [/opt/nsight/reports/cuda_gpu_kern_sum.py]...
Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name
100.0,8000,4,2000.0,2000.0,1990,2010,10.0,"void fold<float, 4>(float *, int)"

Processing [heron.sqlite] with [/opt/nsight/reports/cuda_gpu_mem_time_sum.py]...
Time (%),Total Time (ns),Count,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Operation
100.0,600,2,300.0,300.0,300,300,0.0,[CUDA memcpy Host-to-Device]

Processing [heron.sqlite] with [/opt/nsight/reports/cuda_gpu_mem_size_sum.py]...
Total (MB),Count,Avg (MB),Med (MB),Min (MB),Max (MB),StdDev (MB),Operation
8.000,2,4.000,4.000,4.000,4.000,0.000,[CUDA memcpy Host-to-Device]
"""


def seconds(profile):
    return {part.site.operator: pytest.approx(part.seconds[0]) for part in profile.parts}


def test_nsys_gives_kernels_and_copies_but_not_the_calls_that_wait_for_them():
    profile = profile_in(Document.of(NSYS.replace("\n", "\r\n")))
    assert seconds(profile) == {"void fold<float, 4>(float *, int)": 8e-6, "[CUDA memcpy Host-to-Device]": 6e-7}
    assert (profile.parts[0].calls, profile.parts[0].error) == ([4], pytest.approx(2e-8))


def test_nsys_that_is_cut_in_a_row_is_refused():
    with pytest.raises(ReadError, match="cut off"):
        profile_in(Document.of(NSYS[: NSYS.index("(float *")]))


def test_trtexec_exports_a_time_for_each_layer():
    layers = [{"name": "conv + relu", "timeMs": 50, "averageMs": 0.25, "medianMs": 0.24, "percentage": 100}]
    profile = profile_in(Document.of(json.dumps([{"count": 200}, *layers], indent=1)))
    assert (profile.step_count, seconds(profile)) == (200, {"conv + relu": 0.00025})


@pytest.mark.parametrize(
    "rows",
    [
        [
            "Time(ms)  Avg.(ms)  Median(ms)  Time(%)  Layer",
            "50.00 0.2500 0.2400 100.0  pool 2",
            "50.00 0.25 0.24 100.0 Total",
        ],
        ["Layer   Time (ms)   Avg. Time (ms)   Time %", "pool 2  50.00  0.25  100.0", "Total  50.00  0.25  100.0"],
    ],
    ids=["name last", "name first"],
)
def test_trtexec_prints_the_same_in_its_log(rows):
    lines = [f"[05/04/2026-10:00:00] [I] {row}\n" for row in ["=== Profile (200 iterations ) ===", *rows]]
    assert seconds(profile_within(Document.of("".join(lines)))) == {"pool 2": 0.00025}
    assert profile_within(Document.of("".join(lines[:-1]))) is None


def test_folded_stacks_and_speedscope_agree_whatever_the_lines_and_folders():
    folded = "main (a.py:3);load (a.py:8) 2\nmain (a.py:4);load (a.py:9) 1\nmain (a.py:5) 1\n"
    frames = [{"name": name, "file": "/work/a.py", "line": 3} for name in ("main", "load")]
    thread = {"type": "sampled", "unit": "seconds", "samples": [[0, 1]] * 3 + [[0]], "weights": [0.01] * 4}
    schema = "https://www.speedscope.app/file-format-schema.json"
    speedscope = json.dumps({"$schema": schema, "profiles": [thread], "shared": {"frames": frames}})
    one, other = profile_in(Document.of(folded)), profile_in(Document.of(speedscope))
    assert seconds(one) == {"load (a.py)": 0.03, "main (a.py)": 0.01}
    assert [part[:3] for part in one.parts] == [part[:3] for part in other.parts]


@pytest.mark.parametrize("text", ["a (b" * 2000 + " 1\n", "x (" * 2700 + ";", "epoch (of 3) 1\n"], ids=range(3))
def test_lines_that_only_look_like_stacks_are_passed_over(text):
    assert profile_in(Document.of(text)) is None


def test_no_sample_of_a_results_format_is_taken_for_a_profile():
    files = [file for file in (Path(__file__).parents[2] / "samples").rglob("*") if file.is_file()]
    assert len(files) > 50
    assert [file for file in files if profile_in(Document.of(file.read_bytes()))] == []
