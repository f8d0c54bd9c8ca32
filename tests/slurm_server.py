"""A real Slurm of one node, in a network namespace of its own, so that it is cut off from every other host."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from workloads import wait_for

_SEARCHED = f"{os.environ.get('PATH', '')}:/usr/sbin:/sbin"
_CLIENTS = ("sbatch", "squeue", "scancel", "sinfo", "sacct")
_NEEDED = ("slurmctld", "slurmd", "munged", "unshare", "nsenter", "ip", *_CLIENTS)
# getaddrinfo resolves nothing on a machine whose only interface is the loopback.
_NETWORK = (
    "ip link set lo up && ip link add near type veth peer name far && ip address add 127.9.0.1/24 dev near"
    " && ip link set near up && echo ready && exec cat"
)


def lacking():
    return [name for name in _NEEDED if not shutil.which(name, path=_SEARCHED)]


def _settings(home):
    host = socket.gethostname().partition(".")[0]
    settings = {
        "ClusterName": "perfdb",
        "SlurmctldHost": f"{host}(127.0.0.1)",
        "SlurmUser": "root",
        "AuthInfo": f"socket={home}/munge",
        "StateSaveLocation": home / "state",
        "SlurmdSpoolDir": home / "spool",
        "SlurmctldPidFile": home / "controller.pid",
        "SlurmdPidFile": home / "node.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "batch_sched_delay=0,sched_interval=1,sched_min_interval=0",
        "SlurmdParameters": "config_overrides",
        "KillWait": 3,
        "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4",
    }
    partitions = ("work Default=YES", "brief MaxTime=5", "closed State=DOWN")
    lines = [*settings.items(), *(("PartitionName", f"{partition} Nodes=ALL") for partition in partitions)]
    return "".join(f"{key}={value}\n" for key, value in lines)


@contextmanager
def running():
    """Gives the variables with which Slurm's commands reach it."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        home.chmod(0o755)
        for name in ("state", "spool", "bin"):
            (home / name).mkdir()
        (home / "slurm.conf").write_text(_settings(home))
        (home / "key").touch(0o600)
        (home / "key").write_bytes(os.urandom(128))
        variables = {"SLURM_CONF": str(home / "slurm.conf"), "PATH": f"{home}/bin:{os.environ['PATH']}"}
        log = stack.enter_context((home / "log").open("w"))

        def start(*argv, **streams):
            environment = os.environ | variables | {"PATH": _SEARCHED}
            process = subprocess.Popen(argv, env=environment, **{"stdout": log, "stderr": log} | streams)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        holder = start("unshare", "--net", "sh", "-c", _NETWORK, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert holder.stdout.readline() == b"ready\n", (home / "log").read_text()
        inside = [shutil.which("nsenter", path=_SEARCHED), f"--net=/proc/{holder.pid}/ns/net"]
        for name in _CLIENTS:
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {" ".join(inside)} {shutil.which(name)} "$@"\n')
            (home / "bin" / name).chmod(0o755)
        files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
        start(*inside, "munged", "--foreground", "--force", *(f"--{key}={home / name}" for key, name in files.items()))
        wait_for((home / "munge").exists)
        daemons = [start(*inside, name, "-D") for name in ("slurmctld", "slurmd")]

        def is_up():
            assert all(daemon.poll() is None for daemon in daemons), (home / "log").read_text()
            listing = subprocess.run(["sinfo", "-h", "-o", "%T"], env=os.environ | variables, capture_output=True)
            return listing.stdout.split() == [b"idle"]

        wait_for(is_up)
        yield variables
