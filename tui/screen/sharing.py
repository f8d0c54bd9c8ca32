"""Getting an answer out of the dashboard: into a file, or onto the clipboard."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from perfdb.errors import UsageError
from perfdb.queries.answer import Answer
from perfdb.report.renderers.json_csv import render_json, write_csv
from perfdb.report.renderers.markdown import render_markdown
from perfdb.report.sheet import Sheet


def export(answer: Answer, sheet: Sheet, name: str) -> Path:
    """Write the answer to a new file, in the format that its name ends in. It never replaces a file."""
    path = Path(os.path.expanduser(name)).absolute()  # noqa: PTH111 (pathlib's raises on an unknown user)
    if (ending := path.suffix.lower()) not in (".csv", ".md", ".json"):
        raise UsageError(f"{name} was not written. End the name with .csv, .md or .json.")
    try:
        with path.open("x", encoding="utf-8", errors="replace", newline="") as stream:
            if ending == ".csv":
                write_csv(answer.records(), stream)
            else:
                stream.write(render_json(answer) if ending == ".json" else render_markdown(sheet))
    except FileExistsError:
        raise UsageError(f"{path} exists, and was left alone. Choose another name.") from None
    return path


def copy_through_tmux(text: str) -> None:
    """Put text in tmux's buffer, since by default tmux ignores a program's request to set the clipboard."""
    if os.environ.get("TMUX"):
        with suppress(OSError, subprocess.TimeoutExpired):
            for flags in (["-w"], []):  # -w came with tmux 3.2.
                command = ["tmux", "load-buffer", *flags, "-"]
                if not subprocess.run(command, input=text.encode(), capture_output=True, timeout=2).returncode:
                    return
