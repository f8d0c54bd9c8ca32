"""`python -m perfdb.runners.process.wrapper JOB`: runs one job and writes its whole log. It needs no database.

It exits with 0 if the job succeeded, 1 if it failed, 2 if the log could not be written, and 3 if it was stopped.
With `-` for JOB, the job is the first line of its standard input. When that input closes, the launcher has cancelled
or died, so it stops the job and leaves no log.
"""

import json
import os
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import BinaryIO

from perfdb.errors import PerfdbError
from perfdb.ingest.formats.own import run_marks
from perfdb.runners.launch.checkout import CARRIED, revision_of
from perfdb.runners.launch.masking import Masker, shown_words, unsealed
from perfdb.runners.launch.variables import LOGGED, environment_with
from perfdb.runners.machine import host
from perfdb.runners.machine.gpus import visible_gpus
from perfdb.runners.machine.meter import Meter
from perfdb.runners.machine.nvml import Gpu
from perfdb.runners.process.job import Job, job_from
from perfdb.runners.process.supervision import CANCELLED, Ending, Supervisor
from perfdb.terms.hardware import device_name, names_part_of
from perfdb.terms.times import iso_time

FAILED, BROKEN, STOPPED = 1, 2, 3
_JOB_NUMBERS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\a\b\t\n\f\r\x1b"))
"""Left out of the output, or a child that prints some binary data would make the whole log pass for binary."""


class _Output:
    """Writes a child's stdout and stderr to its log, with credentials masked and a mark wherever the stream changes.

    It waits for the end of a line, since a read may stop in the middle of a credential.
    """

    def __init__(self, id: str, log: BinaryIO, masker: Masker, line_ends: bytes) -> None:
        self._marks = [f"{mark}{id}\n".encode() for mark in (run_marks.STDOUT, run_marks.STDERR)]
        self._log, self._masker, self._line_ends = log, masker, line_ends
        self._current, self._unfinished, self._mid_line = 0, [bytearray(), bytearray()], False

    def add(self, stream: int, data: bytes) -> None:
        """Take what was read from stdout (0) or stderr (1)."""
        data = data.translate(None, _CONTROL_BYTES)
        whole = max(data.rfind(end) for end in self._line_ends) + 1
        if whole:
            mark = self._marks[stream] if stream != self._current else b""
            self._log.write(mark + self._masker.lines(bytes(self._unfinished[stream] + data[:whole])))
            self._log.flush()
            self._current, self._mid_line = stream, not data[:whole].endswith(b"\n")
            self._unfinished[stream].clear()
        self._unfinished[stream] += data[whole:]

    def finish(self) -> None:
        """End the last line of each stream."""
        for stream, rest in enumerate(self._unfinished):
            if rest or self._mid_line:
                self.add(stream, b"\n")


def end_log(job: Job, failure: str, scheduler_job: str | None) -> None:
    """Finish the log of a job that the scheduler killed or never started, with the scheduler's reason."""
    log, end = Path(job.log), f"{run_marks.END}{job.id}\n".encode()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b") as stream:
        stream.seek(max(0, stream.tell() - 4096))
        tail = stream.read()
        footer = tail.partition(end)[2]
        if footer.startswith(b"# exit: 0\n") and b"# failure:" not in footer:
            return  # It had just succeeded.
        if not tail:
            fields = _fields(_asked(job) | {"env.job": scheduler_job})
            stream.write(f"{run_marks.START}{job.id}\n{fields}{run_marks.OUTPUT}\n".encode())
        elif end not in tail:
            # The last line may have lost digits, so it must not pass for whole.
            stream.truncate(stream.tell() - len(tail.rpartition(b"\n")[2]))
            stream.write(b"" if b"\n" in tail else b"\n")
        stream.write((b"" if end in tail else end) + _fields({"failure": Masker(os.environ).text(failure)}).encode())


def run_job(job: Job, lifeline: int | None = None) -> Ending:
    """Run the job's command, and write its log: a header, the output, and a footer that says how it ended."""
    supervisor, launch = Supervisor(lifeline), job.launch
    # Unbuffered, a Python child's last lines survive a kill, and its progress can be followed.
    environment = {"PYTHONUNBUFFERED": "1", **environment_with(launch.variables), "PWD": launch.folder}
    gpus, masker = visible_gpus(environment), Masker(environment, launch.argv)
    header = _header(job, environment, gpus)
    # A spec reads the streams apart. Otherwise they share a pipe, and a progress bar is written as it is redrawn.
    apart = bool(launch.variant) and not job.setup
    with Path(job.log).open("wb") as log:
        log.write(f"{run_marks.START}{job.id}\n{_fields(header)}{run_marks.OUTPUT}\n".encode())
        log.flush()
        output = _Output(job.id, log, masker, b"\n" if apart else b"\n\r")
        writers = [partial(output.add, stream) for stream in range(2 if apart else 1)]
        watch_gpu = bool(gpus) and not launch.hardware
        # A model's process meters itself, around the calls that it times.
        meter = Meter(gpus, in_process=False) if launch.wall_time and not job.setup else None
        with meter or nullcontext():
            ending = supervisor.run(
                launch.argv, launch.folder, environment, launch.timeout, writers, watch_gpu=watch_gpu
            )
        # A container or a server hides which processes did the work. On a shared node, a busy card may be anyone's.
        is_confined = len(gpus) == 1 or "CUDA_VISIBLE_DEVICES" in environment
        or_busy = is_confined and bool(ending.gpu_used or _names_one_of(launch.hardware, gpus))
        output.finish()
        costs = {"wall_time": ending.wall_time, "cpu_time": ending.cpu_time, "instructions": ending.instructions}
        footer = {
            "exit": ending.exit,
            "failure": ending.failure and masker.text(ending.failure),
            **{name: round(cost, 6) for name, cost in costs.items() if cost and launch.wall_time},
            "memory_rss": ending.memory_rss,
            "gpu_used": ending.gpu_used,
            **(_metered(meter, ending, or_busy=or_busy) if meter else {}),
        }
        log.write(f"{run_marks.END}{job.id}\n{_fields(footer)}".encode())
    return ending


def _names_one_of(hardware: str | None, gpus: Sequence[Gpu]) -> bool:
    """Another model is that of a server elsewhere, whose load generator leaves this machine's cards alone."""
    name = device_name(hardware or "CPU")
    return name == "GPU" or any(names_part_of(name, device_name(gpu.model)) for gpu in gpus)


def _metered(meter: Meter, ending: Ending, *, or_busy: bool) -> dict[str, object]:
    """The footer's power, energy and state of the cards."""
    use = meter.gpu_use(or_busy=or_busy)
    fields: dict[str, object] = {"excluded": use.throttled, **{f"env.{key}": text for key, text in use.env.items()}}
    for device, watts in {"cpu": meter.cpu_watts, "gpu": use.watts}.items():
        if watts and ending.wall_time:
            fields |= {f"{device}_power": round(watts, 3), f"{device}_energy": round(watts * ending.wall_time, 3)}
    return fields


def _asked(job: Job) -> dict[str, object]:
    """The part of the header that is known before the job reaches a machine."""
    launch = job.launch
    revision = job.revision or revision_of(Path(launch.folder), job.outputs)
    dirty = revision and revision.dirty
    return {
        "benchmark": launch.benchmark,
        "backend": launch.backend,
        "params": launch.params,
        "hardware": launch.hardware,
        "format": launch.format,
        "variant": launch.variant,
        "setup": job.setup or None,
        "commit": revision and {key: value for key, value in asdict(revision.commit).items() if value},
        "dirty": f"{dirty or ''}{CARRIED}{job.carried}" if job.carried else dirty,
        "time": iso_time(time.time()),
        "env.command": shown_words(["perfdb", *job.arguments], launch.variables),
        "env.folder": job.subfolder,
        "env.launch": job.digest,
        "env.invocation": None if revision else job.invocation,  # With no commit, only this tells repeats from history.
        "env.uncommitted": job.uncommitted,
        "env.rerun": "true" if job.rerun else None,
    }


def _header(job: Job, environment: Mapping[str, str], gpus: Sequence[Gpu]) -> dict[str, object]:
    launch, system = job.launch, os.uname()
    env = {
        "host": system.nodename,
        "job": next(filter(None, map(environment.get, _JOB_NUMBERS)), None),
        "os": f"{system.sysname} {system.release}",
        "cores": str(len(host.cores())),
        "driver": gpus[0].driver if gpus else None,
        "sdk_version": Path(environment.get("POPLAR_SDK_ENABLED", "")).parent.name,
        **host.library_versions(launch.argv[0], launch.folder, environment),
        **{name: environment.get(name) for name in LOGGED},
    }
    return {
        "cpu": host.cpu_model(),
        "gpus": [gpu.model for gpu in gpus],
        "load_average": round(os.getloadavg()[0], 2),
        **_asked(job),
        **{f"env.{name}": value for name, value in env.items()},
    }


def _fields(fields: Mapping[str, object]) -> str:
    return "".join(f"# {key}: {json.dumps(value)}\n" for key, value in fields.items() if value or value == 0)


def main(arguments: Sequence[str]) -> int:
    """Run the job that the one argument names, and return the exit code."""
    if len(arguments) != 1:
        sys.stderr.write("Usage: python -m perfdb.runners.process.wrapper JOB\n")
        return BROKEN
    piped = arguments[0] == "-"
    try:
        job = job_from(unsealed(json.loads(sys.stdin.readline() if piped else Path(arguments[0]).read_text())))
        ending = run_job(job, sys.stdin.fileno() if piped else None)
        if ending.failure == CANCELLED:
            Path(job.log).unlink()
    except (OSError, json.JSONDecodeError, PerfdbError) as error:
        sys.stderr.write(f"{error}\n")
        return BROKEN
    return STOPPED if ending.stopped else FAILED if ending.failure else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
