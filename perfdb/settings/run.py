"""The `run` section. It holds nothing that a launch would execute unasked."""

from perfdb.settings.file import Setting

KEYS = ("outputs", "plans")


def benchmark_outputs(settings: Setting) -> tuple[str, ...]:
    """Patterns, from the repository's root, of tracked files that benchmarks write. Changes to them are no dirt."""
    return tuple(entry.text() for entry in settings["run"].only(KEYS)["outputs"].entries() if entry.text())


def plan_command(settings: Setting, kind: str) -> Setting:
    """For the plans of a kind that have no command of their own; false if none is given."""
    return settings["run"].only(KEYS)["plans"].only(("timing", "accuracy"))[kind]
