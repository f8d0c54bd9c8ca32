"""The `formats` section: the project's own rule files."""

from pathlib import Path

from perfdb.settings.file import Setting


def rule_files(settings: Setting) -> tuple[Path, ...]:
    """Each is relative to the perfdb.yaml that names it."""
    folder = settings.file.parent if settings.file else Path()
    return tuple(folder / entry.text() for entry in settings["formats"].entries())
