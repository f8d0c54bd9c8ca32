import json

import pytest
from traces import NET, host_trace, kernel, span, trace

from perfdb.errors import ForeignTraceError, ReadError
from perfdb.ingest.document import Document
from perfdb.ingest.profiles.events import TraceEvents
from perfdb.ingest.profiles.read import profile_in
from perfdb.profiles import Profile

STEP = span("ProfilerStep#3", 0, 100, "user_annotation")


def read(text):
    return profile_in(Document.of(text))


def times(profile, field="operator"):
    """Microseconds in the first step."""
    found = {}
    for part in profile.parts:
        key = getattr(part.site, field)
        found[key] = round(found.get(key, 0) + part.seconds[0] * 1e6, 3)
    return {key: time for key, time in found.items() if time}


def test_nested_time_is_counted_once_and_the_parts_fill_the_step():
    profile = read(trace([span("aten::addmm", 20, 30), STEP, span("aten::linear", 10, 50), span("aten::t", 10, 5)]))
    assert times(profile) == {"aten::addmm": 30, "aten::linear": 15, "aten::t": 5, "": 50}
    assert {part.site.caller for part in profile.parts if part.site.operator == "aten::addmm"} == {"aten::linear"}
    assert Profile.from_json(profile.as_json()).as_json() == profile.as_json()


def test_an_operator_that_starts_just_before_another_ends_is_not_inside_it():
    profile = read(trace([STEP, span("aten::mul", 0, 11), span("aten::add", 10, 20)]))
    assert not any(part.site.caller for part in profile.parts)


def test_a_kernel_belongs_to_its_launcher_and_the_hosts_wait_for_it_is_not_counted_again():
    events = [STEP, span("aten::mm", 0, 10), *kernel("gemm", 20, 70, 5), span("aten::item", 10, 85)]
    profile = read(trace(events, deviceProperties=[{"id": 1, "name": "T4"}, {"id": 0, "name": "NVIDIA L4"}]))
    assert times(profile) == {"aten::mm": 80, "aten::item": 15, "": 5}
    assert (times(profile, "kernel")["gemm"], profile.device) == (70, "L4")


def test_streams_share_the_time_in_which_they_overlap_and_communication_has_only_what_is_left():
    events = [STEP, *kernel("a", 10, 40, 1), *kernel("b", 30, 40, 2, 8), *kernel("ncclKernel_AllReduce", 10, 80, 3, 9)]
    assert times(read(trace(events)), "kernel") == {"a": 30, "b": 30, "ncclKernel_AllReduce": 20, "": 20}


def test_a_step_lasts_until_its_kernels_end_when_the_host_runs_ahead():
    events = [span(f"ProfilerStep#{n + 1}", 10 * n, 10, "user_annotation") for n in range(4)]
    events += [event for n in range(4) for event in kernel("gemm", 2 + 500 * n, 500, 10 * n + 1)]
    (gemm,) = (part for part in read(trace(events)).parts if part.site.kernel)
    assert (gemm.seconds, gemm.calls) == ([500e-6] * 4, [1] * 4)


def test_the_backward_pass_on_another_thread_lies_in_the_module_of_its_forward_operator():
    number = {"Sequence number": 4}
    forward = [span("nn.Module: Linear_0", 0, 30, "python_function"), span("aten::addmm", 5, 20, **number)]
    backward = [span("autograd::engine::evaluate_function: AddmmBackward0", 40, 50, thread=2, **number)]
    waiting = [span("threading.py(3): wait", 0, 100, "python_function", thread=3)]
    profile = read(trace([STEP, *forward, *backward, span("aten::mm", 45, 40, thread=2), *waiting]))
    assert times(profile, "modules") == {("Linear_0",): 80, (): 20}
    assert times(profile)["aten::mm"] == 40


def test_the_first_step_of_a_program_and_the_stub_at_the_end_are_left_out():
    events = [span(f"ProfilerStep#{n}", 100 * n, 100, "user_annotation") for n in range(3)]
    events += [span("aten::mm", 100 * n, 90 - 30 * n) for n in range(3)] + [span("ProfilerStep#3", 300, 2)]
    profile = read(trace(events))
    assert (profile.step_count, times(profile)["aten::mm"]) == (2, 60)


def test_a_trace_without_marks_has_a_step_for_each_repeat_or_else_is_one_step():
    repeating, once = read(host_trace(steps=7, marked=False)), read(host_trace(steps=1, marked=False))
    assert [(one.stepping, one.step_count) for one in (repeating, once)] == [("repeats", 7), ("whole", 1)]
    assert times(repeating) == times(once)


def test_very_many_steps_are_kept_in_groups():
    profile = read(host_trace(NET[:1], steps=300))
    assert (profile.step_count, len(profile.parts[0].seconds), times(profile)) == (300, 128, {"aten::addmm": 400})


def test_onnxruntime_loses_its_first_run_and_gives_a_kernel_to_its_node():
    events = [span("session_initialization", 0, 900, "Session")]
    for start, length in ((1000, 700), (2000, 20)):
        shapes = {"input_type_shape": [{"float": [2, 8]}], "output_type_shape": [{"float": [2, 4]}]}
        events += [span("fused /fc/Gemm_kernel_time", start, length, "Node", op_name="FusedGemm", **shapes)]
        events += [
            span("sgemm", start + length, 50, "Kernel", -1, parent_name="fused /fc/Gemm_kernel_time", stream="1")
        ]
        events += [span("model_run", start, length + 60, "Session")]
    profile = read(json.dumps(events))
    assert (profile.format, times(profile)) == ("onnxruntime", {"FusedGemm": 70, "": 10})
    assert profile.parts[0].site[:4] == (("/fc", "/fc/Gemm"), "", "FusedGemm", "float[2,8], out float[2,4]")


@pytest.mark.parametrize("size", [1, 7, 64, 1000])
def test_blocks_may_end_anywhere_even_in_what_looks_like_a_gap_between_events(size):
    events = [span('a}, {"ph": "X"', n, 1, nested=[{"x": 1}, {"ph": 2}]) for n in range(20)]
    data = json.dumps({"traceEvents": events, "deviceProperties": [{"ph": 0}, {"ph": 1}]}).encode()
    stream = TraceEvents(data[start : start + size] for start in range(0, len(data), size))
    assert [event for block in stream for event in block] == events
    assert stream.facts == {"deviceProperties": [{"ph": 0}, {"ph": 1}]}


def test_names_are_masked_and_lose_their_escapes_and_odd_bytes():
    text = trace([STEP, span("load token=hf_" + "a1B2" * 9 + " \x1b[31mODD", 0, 50)]).encode().replace(b"ODD", b"\xff")
    kept = read(b"\xef\xbb\xbf" + text).as_json()
    assert (b"a1B2" in kept, b"u001b" in kept, b"load token=" in kept) == (False, False, True)


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (host_trace()[:-300], ReadError, "cut off"),
        (trace([span("Paint", 0, 5, "devtools.timeline")]), ForeignTraceError, "no operator of torch.profiler"),
        (trace([]), ForeignTraceError, "no operator"),
        (trace([span("aten::mm", "soon", 5)]), ReadError, "not laid out as one"),
        (trace([7]), ReadError, "not laid out as one"),
        (trace([span("aten::mm", 0, 0)]), ReadError, "holds no time"),
    ],
    ids=["cut off", "foreign", "empty", "text for a time", "no event", "no time"],
)
def test_a_bad_trace_is_refused_with_the_reason(text, error, words):
    with pytest.raises(error, match=words):
        read(text)
