"""The `run` section. It holds nothing that a launch would execute unasked."""

from perfdb.settings.file import Setting

KEYS = ("outputs",)


def benchmark_outputs(settings: Setting) -> tuple[str, ...]:
    """Patterns, from the repository's root, of tracked files that benchmarks write. Changes to them are no dirt."""
    return tuple(entry.text() for entry in settings["run"].only(KEYS)["outputs"].entries() if entry.text())
