"""Small profiles for tests. The figures are invented, and times are in microseconds."""

import json
import random


def span(name, start, length, category="cpu_op", thread=1, **args):
    return {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": thread, "ts": start, "dur": length, "args": args}


def kernel(name, start, length, launched, stream=7):
    """A kernel, with its launch at that time on the main thread."""
    link = round(launched * 10)
    on_device = span(name, start, length, "kernel", stream, correlation=link) | {"pid": 0}
    return [span("cudaLaunchKernel", launched, 1, "cuda_runtime", correlation=link), on_device]


def trace(events, **facts):
    return json.dumps({"schemaVersion": 1, **facts, "traceEvents": events})


def op(name, length, module="", shape=None, kind="float"):
    return name, length, module, {"Input Dims": [shape], "Input type": [kind]} if shape else {}


NET = (op("aten::addmm", 400, "fc1"), op("aten::relu", 100, "act"), op("aten::addmm", 300, "fc2"), op("aten::mul", 200))


def host_trace(ops=NET, steps=12, noise=0.0, seed=0, marked=True):
    """`ops` is what each step runs, or a function from the step's number to that."""
    events, now, dice = [], 0.0, random.Random(seed)
    for step in range(steps):
        start = now
        for name, length, module, args in ops(step) if callable(ops) else ops:
            length *= dice.lognormvariate(0, noise)
            events += [span(f"nn.Module: {module}", now, length, "python_function")] * bool(module)
            events += [span(name, now, length, **args)] * bool(name)
            now += length
        events += [span(f"ProfilerStep#{step + 5}", start, now - start, "user_annotation")] * marked
    return trace(events)


def slower(by=2.0, ops=NET):
    """The same work, with its first operator slower."""
    return ((ops[0][0], ops[0][1] * by, *ops[0][2:]), *ops[1:])
