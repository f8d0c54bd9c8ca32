"""`python -m perfdb.runners.process.wrapper JOB`: runs one job and writes its whole log. It needs no database.

It exits with 0 if the job succeeded, 1 if it failed, 2 if the log could not be written, and 3 if it was stopped.
With `--lifeline` it stops the job when its standard input closes, and then leaves no file: its launcher may be dead.
"""

import json
import os
import shlex
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from perfdb.errors import PerfdbError
from perfdb.ingest.formats.own import run_marks
from perfdb.runners.launch.checkout import Revision, revision_of
from perfdb.runners.process import machine
from perfdb.runners.process.job import Job, load_job
from perfdb.runners.process.supervision import CANCELLED, Ending, Supervisor, Write
from perfdb.runners.process.variables import LOGGED, environment_with, without_secrets
from perfdb.terms.times import iso_time

FAILED, BROKEN, STOPPED = 1, 2, 3
_JOB_NUMBERS = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID")
_CONTROL_BYTES = bytes(set(range(32)) - set(b"\a\b\t\n\f\r\x1b"))
"""Left out of the output, or a child that prints some binary data would make the whole log pass for binary."""


class _Streams:
    """Stdout and stderr in one log, whole lines at a time, with a mark wherever the stream changes."""

    def __init__(self, id: str, write: Write) -> None:
        self._marks = [f"{mark}{id}\n".encode() for mark in (run_marks.STDOUT, run_marks.STDERR)]
        self._write, self._current, self._unfinished = write, 0, [bytearray(), bytearray()]
        self.writers = partial(self._add, 0), partial(self._add, 1)

    def finish(self) -> None:
        for stream, rest in enumerate(self._unfinished):
            self._add(stream, b"\n" * bool(rest))

    def _add(self, stream: int, data: bytes) -> None:
        lines, newline, rest = data.rpartition(b"\n")
        if newline:
            self._write(self._marks[stream] * (stream != self._current) + self._unfinished[stream] + lines + newline)
            self._current = stream
            self._unfinished[stream].clear()
        self._unfinished[stream] += rest


def end_log(job: Job, failure: str, scheduler_job: str | None) -> None:
    """Give the log of a job that was killed, or never started, the reason that only its submitter can learn."""
    log, end = Path(job.log), f"{run_marks.END}{job.id}\n".encode()
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b") as stream:
        stream.seek(max(0, stream.tell() - 4096))
        tail = stream.read()
        if tail.partition(end)[2].startswith(b"# exit: 0\n") and b"# failure:" not in tail.partition(end)[2]:
            return  # It had just succeeded.
        if not tail:
            header = _asked(job, os.environ, job.revision or revision_of(Path(job.launch.folder), job.outputs))
            fields = _fields(header | {"env.job": scheduler_job})
            stream.write(f"{run_marks.START}{job.id}\n{fields}{run_marks.OUTPUT}\n".encode())
        elif end not in tail:
            # The last line may have lost digits, so it must not pass for whole.
            stream.truncate(stream.tell() - len(tail.rpartition(b"\n")[2]))
            stream.write(b"\n" * (b"\n" not in tail))
        stream.write(end * (end not in tail) + _fields({"failure": failure}).encode())


def run_job(job: Job, lifeline: int | None = None) -> Ending:
    supervisor, launch = Supervisor(lifeline), job.launch
    # Unbuffered, a Python child's last lines survive a kill, and its progress can be followed.
    environment = {"PYTHONUNBUFFERED": "1", **environment_with(launch.variables), "PWD": launch.folder}
    header, last = _header(job, environment), b"\n"
    with Path(job.log).open("wb") as log:

        def write(data: bytes) -> None:
            nonlocal last
            data = data.translate(None, _CONTROL_BYTES)
            last = data[-1:] or last
            log.write(data)
            log.flush()

        write(f"{run_marks.START}{job.id}\n{_fields(header)}{run_marks.OUTPUT}\n".encode())
        if launch.variant and not job.setup:
            streams = _Streams(job.id, write)
            ending = supervisor.run(launch.argv, launch.folder, environment, launch.timeout, *streams.writers)
            streams.finish()
        else:
            ending = supervisor.run(launch.argv, launch.folder, environment, launch.timeout, write)
        footer = {
            "exit": ending.exit,
            "failure": ending.failure,
            "wall_time": round(ending.wall_time, 6) if ending.wall_time and launch.wall_time else None,
            "memory_rss": ending.memory_rss,
        }
        write(b"\n" * (last != b"\n") + f"{run_marks.END}{job.id}\n{_fields(footer)}".encode())
    return ending


def _asked(job: Job, environment: Mapping[str, str], revision: Revision | None) -> dict[str, object]:
    """The part of the header that is known before the job reaches a machine."""
    launch = job.launch
    return {
        "benchmark": launch.benchmark,
        "backend": launch.backend,
        "params": launch.params,
        "hardware": launch.hardware,
        "format": launch.format,
        "variant": launch.variant,
        "setup": job.setup or None,
        "commit": revision and {key: value for key, value in asdict(revision.commit).items() if value},
        "dirty": revision and revision.dirty,
        "time": iso_time(time.time()),
        "env.command": shlex.join(["perfdb", *without_secrets(job.arguments, environment)]),
        "env.folder": job.subfolder,
        "env.launch": job.digest,
        "env.invocation": None if revision else job.invocation,  # With no commit, only this tells repeats from history.
        "env.uncommitted": job.uncommitted,
        "env.rerun": "true" * job.rerun,
    }


def _header(job: Job, environment: Mapping[str, str]) -> dict[str, object]:
    launch, system = job.launch, os.uname()
    revision = job.revision or revision_of(Path(launch.folder), job.outputs)
    gpus, driver = machine.gpus(environment)
    env = {
        "host": system.nodename,
        "job": next(filter(None, map(environment.get, _JOB_NUMBERS)), None),
        "os": f"{system.sysname} {system.release}",
        "cores": str(len(machine.cores())),
        "driver": driver,
        "sdk_version": Path(environment.get("POPLAR_SDK_ENABLED", "")).parent.name,
        **machine.library_versions(launch.argv[0], launch.folder, environment),
        **{name: environment.get(name) for name in LOGGED},
    }
    return {
        "cpu": machine.cpu_model(),
        "gpus": gpus,
        "load_average": round(os.getloadavg()[0], 2),
        **_asked(job, environment, revision),
        **{f"env.{name}": value for name, value in env.items()},
    }


def _fields(fields: Mapping[str, object]) -> str:
    return "".join(f"# {key}: {json.dumps(value)}\n" for key, value in fields.items() if value or value == 0)


def main(arguments: Sequence[str]) -> int:
    if not arguments or list(arguments[1:]) not in ([], ["--lifeline"]):
        sys.stderr.write("Usage: python -m perfdb.runners.process.wrapper JOB [--lifeline]\n")
        return BROKEN
    file, tied = Path(arguments[0]), bool(arguments[1:])
    try:
        job = load_job(file)
        if tied:
            file.unlink()
        ending = run_job(job, sys.stdin.fileno() if tied else None)
        if ending.failure == CANCELLED:
            Path(job.log).unlink()
    except (OSError, PerfdbError) as error:
        sys.stderr.write(f"{error}\n")
        return BROKEN
    return STOPPED if ending.stopped else FAILED if ending.failure else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
