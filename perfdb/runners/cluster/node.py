"""`python -m perfdb.runners.cluster.node JOB...`: a scheduler's job. It runs each in turn, and needs no database.

Beside each file it leaves a mark of how that job ended. One that the scheduler cut short gets none.
"""

import json
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from perfdb.runners.process.job import job_from, wrapper_command
from perfdb.runners.process.wrapper import BROKEN, STOPPED
from perfdb.safety.files import write_whole

MARK = ".ended"
SUCCEEDED, FAILED, SKIPPED = "succeeded", "failed", "skipped"
_SECONDS_FOR_A_SIGNAL = 1.0
"""A scheduler signals a job's processes one by one, so a child may die of it before this process hears."""


def errors_of(file: Path) -> Path:
    """Where a scheduler's job writes its own errors, given any file of its first step."""
    return file.with_suffix(".err")


def main(files: Sequence[Path]) -> int:
    """Run the saved jobs in order, skipping those whose build failed. Returns the exit code."""
    signals: list[int] = []
    wrapper: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, _: object) -> None:
        signals.append(number)
        if wrapper:
            wrapper.send_signal(signal.SIGTERM)

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2):
        signal.signal(number, pass_on)
    unbuilt = []
    for file in files:
        job, mark = job_from(json.loads(file.read_text())), file.with_suffix(MARK)
        build = job.launch.folder, job.launch.build_command
        # A job that was put back in the queue goes on where it was.
        if not mark.exists():
            ending = SKIPPED
            if build not in unbuilt:
                wrapper = subprocess.Popen(wrapper_command(file))
                code = wrapper.wait()
                time.sleep(_SECONDS_FOR_A_SIGNAL if code else 0)
                if code in (BROKEN, STOPPED) or code < 0 or (code and signals):
                    return code
                ending = FAILED if code else SUCCEEDED
            write_whole(mark, ending)
        if job.setup and mark.read_text() != SUCCEEDED:
            unbuilt.append(build)
        if signals:
            return STOPPED
    return 0


if __name__ == "__main__":
    sys.exit(main([Path(sys.argv[1], f"{id}.job") for id in Path(sys.argv[1], sys.argv[2]).read_text().split()]))
