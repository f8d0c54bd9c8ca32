"""A real PostgreSQL server of the tests' own, reachable only through a socket in a private folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH; None if it is not installed."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), *filter(None, [shutil.which("initdb")])]
    return Path(found[0]).parent if found else None


@contextmanager
def running():
    """Gives the socket's folder."""
    # The server refuses to run as root, and a socket's path must be short.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="perfdb-pg-", dir="/tmp") as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *words):
            subprocess.run(
                [programs() / program, "-D", f"{folder}/data", *words],
                user=user,
                cwd=folder,
                check=True,
                capture_output=True,
            )

        call("initdb", "--username=perfdb", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off"
        call("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "--options", options)
        try:
            yield folder
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
