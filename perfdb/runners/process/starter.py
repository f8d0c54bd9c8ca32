"""Starts a child, times it, and reports on the file descriptor named in its argument. Run as `python -I -S`.

The kernel counts what a child inherits before exec in its peak memory. This process imports next to nothing, so
that its share is below that of almost any program.
"""

import _signal  # type: ignore[import-not-found]
import marshal
import os
import sys
import time

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_MARGIN_BYTES = 2**20


def _run(argv: list[str], folder: str, environment: dict[str, str]) -> tuple[int | str, float, float, int]:
    """The exit code, or why there is none; the wall time; the CPU time; the peak memory of the largest process."""
    try:
        os.chdir(folder)
    except OSError as error:
        return f"{folder}: {error.strerror}", 0.0, 0.0, 0
    program, (complaints, complain) = _located(argv[0], environment), os.pipe()
    started = time.perf_counter()
    if (pid := os.fork()) == 0:
        try:
            os.execve(program, argv, environment)
        except (OSError, ValueError) as error:
            os.write(complain, os.fsencode(f"{argv[0]}: {getattr(error, 'strerror', error)}"))
        finally:
            os._exit(127)
    os.close(complain)
    _, status, usage = os.wait4(pid, 0)
    wall_time = time.perf_counter() - started
    ending = os.fsdecode(os.read(complaints, 4096)) or os.waitstatus_to_exitcode(status)
    return ending, wall_time, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * _RSS_UNIT


def _located(program: str, environment: dict[str, str]) -> str:
    """Before the fork, so that the search counts as neither the child's time nor its memory."""
    if os.sep in program:
        return program
    paths = (f"{folder or '.'}/{program}" for folder in environment.get("PATH", os.defpath).split(os.pathsep))
    return next((path for path in paths if os.access(path, os.X_OK) and not os.access(f"{path}/.", os.F_OK)), "")


def main() -> None:
    """Read the command from standard input, run it, and report how it ended."""
    report = int(sys.argv[1])
    os.set_inheritable(report, False)
    argv, folder, environment = marshal.load(sys.stdin.buffer)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, which exec would pass on.
        _signal.signal(number, _signal.SIG_DFL)
    floor = _run(["/bin/sh", "-c", ""], "/", {})[3] + _MARGIN_BYTES
    # It shares the child's process group, and must outlive a signal to that. A hangup means that its parent has died.
    for number in (_signal.SIGTERM, _signal.SIGINT, _signal.SIGUSR1, _signal.SIGUSR2):
        _signal.signal(number, lambda *_: None)
    _signal.signal(_signal.SIGHUP, lambda *_: os.killpg(0, _signal.SIGKILL))
    ending, wall_time, cpu_time, rss = _run(argv, folder, environment)
    os.write(report, marshal.dumps((ending, wall_time, cpu_time, rss if rss > floor else None)))


if __name__ == "__main__":
    main()
