"""The machine that a job runs on: its CPU, its libraries, its processes, and how busy it is."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

_LIBRARIES = (
    "torch torchvision triton transformers onnx onnxruntime onnxruntime_gpu tensorrt tensorflow jax jaxlib numpy "
    "vllm deepspeed flash_attn openvino poptorch"
)
_ARM_CORES = {"0xd0c": "Neoverse N1", "0xd49": "Neoverse N2", "0xd40": "Neoverse V1", "0xd4f": "Neoverse V2"}
_BUSY_SHARE = 0.25
_BUSY_SAMPLE_SECONDS = 0.1


def cpu_model() -> str:
    """The processor's name, or `CPU` where the system does not say."""
    if sys.platform == "darwin":
        return output_of("sysctl", "-n", "machdep.cpu.brand_string").strip() or "CPU"
    facts = dict(re.findall(r"(?m)^(model name|cpu|CPU part)\s*: (.+)", _text_of("/proc/cpuinfo")))
    name = facts.get("model name") or facts.get("cpu") or _ARM_CORES.get(facts.get("CPU part", ""), "CPU")
    return "CPU" if name == "unknown" else str(name)


def cores() -> set[int]:
    """The numbers of the cores that this process may use."""
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def library_versions(program: str, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    """The versions of the ML libraries in the program's Python environment, else the active one. Runs nothing."""
    path = Path(folder, program) if os.sep in program else shutil.which(program, path=environment.get("PATH"))
    own = Path(path).parent.parent if path else None
    active = environment.get("VIRTUAL_ENV") or environment.get("CONDA_PREFIX")
    is_python = Path(program).name.startswith("python")
    prefix = own if own and (is_python or (own / "pyvenv.cfg").exists()) else Path(active) if active else None
    homes = {home.resolve() for home in prefix.glob("lib/python3.*/site-packages")} if prefix else set()
    if len(homes) != 1:
        return {}
    home = homes.pop()
    installed = dict(entry.stem.lower().partition("-")[::2] for entry in home.glob("*.dist-info"))
    versions = {name: installed[name] for name in _LIBRARIES.split() if name in installed}
    return {"python": home.parent.name.removeprefix("python"), **versions}


def out_of_memory_kills() -> int:
    """How many processes the kernel has killed for memory: in this control group, else on the machine."""
    group = _text_of("/proc/self/cgroup").rpartition("0::")[2].strip()
    counted = re.search(r"oom_kill (\d+)", _text_of(f"/sys/fs/cgroup{group}/memory.events") or _text_of("/proc/vmstat"))
    return int(counted[1]) if counted else 0


def process_tree(pid: int) -> list[int]:
    """The process and all its descendants. Without /proc, as on macOS, just the process."""
    children = []
    with suppress(OSError):
        if Path("/proc/thread-self/children").exists():
            children = " ".join(map(_text_of, Path(f"/proc/{pid}/task").glob("*/children"))).split()
        else:  # Slower, for kernels that are built without those lists.
            files = Path("/proc").glob("[0-9]*/status")
            children = [file.parent.name for file in files if f"\nPPid:\t{pid}\n" in _text_of(file)]
    return [pid, *(member for child in children for member in process_tree(int(child)))]


def busy_warning() -> str | None:
    """A warning if others are using the CPU now. It samples, since the load average counts perfdb's last run."""
    mine, before = cores(), _ticks()
    if before:
        time.sleep(_BUSY_SAMPLE_SECONDS)
        spent = [(now[0] - before[n][0], now[1] - before[n][1]) for n, now in _ticks().items() if n in mine & {*before}]
        share = sum(busy for busy, _ in spent) / max(1, sum(total for _, total in spent))
    else:
        share = min(1.0, os.getloadavg()[0] / len(mine))
    if share <= _BUSY_SHARE:
        return None
    return f"The machine is busy: other processes use {share:.0%} of its CPU time. Expect noisy timings."


def _ticks() -> dict[int, tuple[int, int]]:
    """For each core, the clock ticks that it has spent busy, and all its ticks."""
    found = {}
    for core, counts in re.findall(r"(?m)^cpu(\d+) (.*)", _text_of("/proc/stat")):
        ticks = [int(count) for count in counts.split()[:8]]
        found[int(core)] = sum(ticks) - ticks[3] - ticks[4], sum(ticks)
    return found


def _text_of(path: str | Path) -> str:
    try:
        return Path(path).read_text(errors="replace")
    except OSError:
        return ""


def output_of(*argv: str) -> str:
    """What a program prints; empty if it is missing or hangs."""
    try:
        return subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=20).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
