"""The CPU time and peak memory of `why` on a large trace, beside HolisticTraceAnalysis's TraceDiff.

Usage: python benchmarks/why_speed.py TRACE MEGABYTES [PYTHON]

TRACE is a torch.profiler trace with steps, which is repeated up to that size and then compared with a copy of itself.
PYTHON is an interpreter that has HolisticTraceAnalysis.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import orjson
from measuring import PERFDB

PEER = """
import sys
from hta.trace_diff import LabeledTrace, TraceDiff
base, head = (LabeledTrace(label=side, trace_dir=side) for side in sys.argv[1:])
print(TraceDiff.compare_traces(base, head))
"""
_IDS = ("correlation", "External id", "Sequence number")


def write_repeated(trace: Path, target: Path, size: int) -> None:
    """Each repeat follows the one before, with steps and ids of its own."""
    data = trace.read_bytes()
    document = orjson.loads(gzip.decompress(data) if trace.suffix == ".gz" else data)
    events = document.pop("traceEvents")
    steps = [event for event in events if event.get("name", "").startswith("ProfilerStep#")]
    period = max(step["ts"] + step["dur"] for step in steps) - min(step["ts"] for step in steps)
    timed = [event for event in events if event["ph"] in "Xsf" and event["cat"] != "Trace"]
    stride = 1 + max(event.get("args", {}).get(key, 0) for event in timed for key in _IDS)
    with target.open("wb") as file:
        file.write(orjson.dumps(document, option=orjson.OPT_INDENT_2)[:-1] + b',"traceEvents":[\n')
        file.write(b",\n".join(map(orjson.dumps, events)))
        while file.tell() < size:
            for event in timed:
                event["ts"] += period
                holder, keys = (event["args"], _IDS) if "args" in event else (event, ["id"])
                holder.update({key: holder[key] + stride for key in keys if key in holder})
            for step in steps:
                step["name"] = f"ProfilerStep#{int(step['name'].partition('#')[2]) + len(steps)}"
            file.write(b",\n" + b",\n".join(map(orjson.dumps, timed)))
        file.write(b"]}")


def cost(*command: str | Path) -> tuple[float, float]:
    """CPU seconds with its children's, and the megabytes of its largest process."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main(trace: str, megabytes: str, peer: str = "") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        base, head = Path(scratch, "base"), Path(scratch, "head")
        base.mkdir(), head.mkdir()
        # In a process of its own, since a child's peak memory starts from its parent's.
        if not (writer := os.fork()):
            write_repeated(Path(trace), base / "trace.json", int(megabytes) * 10**6)
            os._exit(0)
        os.waitpid(writer, 0)
        os.link(base / "trace.json", head / "trace.json")
        print(f"Two traces of {(base / 'trace.json').stat().st_size / 1e6:,.0f} MB")
        ours = cost(PERFDB, "why", base, head)
        print(f"perfdb why: {ours[0]:.1f} CPU seconds, {ours[1]:,.0f} MB", flush=True)
        if peer:
            theirs = cost(peer, "-c", PEER, base, head)
            print(f"TraceDiff: {theirs[0]:.1f} CPU seconds, {theirs[1]:,.0f} MB")
            print(f"perfdb takes {ours[0] / theirs[0]:.2f} of its time, and {ours[1] / theirs[1]:.2f} of its memory.")


if __name__ == "__main__":
    main(*sys.argv[1:])
