"""The `formats` section: the project's own rule files."""

from glob import glob
from pathlib import Path

from perfdb.settings.file import Setting


def rule_files(settings: Setting) -> tuple[Path, ...]:
    """The rule files that `formats` names. Paths are relative to perfdb.yaml, and may hold `*`."""
    folder = settings.file.parent if settings.file else Path()
    return tuple(file for entry in settings["formats"].entries() for file in _named(entry, folder))


def _named(entry: Setting, folder: Path) -> list[Path]:
    if not isinstance(entry.value, str):
        entry.refuse("expected the path of a rule file. Put the rule in a file of its own, and name that here.")
    if "*" not in entry.value:
        return [folder / entry.value]
    # Unlike Path.glob, this takes absolute patterns too.
    files = [folder / name for name in sorted(glob(entry.value, root_dir=folder, recursive=True))]  # noqa: PTH207
    return [file for file in files if file != entry.file] or entry.refuse(f"no file matches {entry.value}.")
