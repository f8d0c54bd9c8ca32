"""The `run` section: which files benchmarks write, and the commands that `run spec` uses for plans."""

from perfdb.settings.file import Setting

KEYS = ("outputs", "plans")


def benchmark_outputs(settings: Setting) -> tuple[str, ...]:
    """Patterns for the tracked files that benchmarks write. A change to one does not make a run dirty."""
    return tuple(entry.text() for entry in settings["run"].only(KEYS)["outputs"].entries() if entry.text())


def plan_command(settings: Setting, kind: str) -> Setting:
    """The command for `timing` or `accuracy` plans that have none of their own. False if it is not set."""
    return settings["run"].only(KEYS)["plans"].only(("timing", "accuracy"))[kind]
