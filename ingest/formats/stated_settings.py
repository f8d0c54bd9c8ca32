"""Keeps the settings that a tool states, so that two runs which differ in one are not taken for repeats."""

import re
from collections.abc import Collection, Mapping

from perfdb.ingest.formats.general.privacy import notes_in

# These say where output goes, or which process this was. They may differ between true repeats.
_INCIDENTAL = re.compile(
    r"(?:.*_)?(?:dir|folder|port|url|addr|pid|log|json)|(?:init|load|resume|resume_from)_checkpoint|checkpoint(?:_path)?"
    r"|(?:local_|node_|global_)?rank"
    r"|(?:.*_)?(?:out|output|log|dllog|dllogger|json|stat|timing)_?(?:file|path|filename)"
    r"|(?:save|export|dump|log_|logging|verbose|result|report|wandb|tensorboard|plot).*"
    r"|output|load|debug|disable_tqdm|request_id_prefix|header|(?:run|job|exp|experiment)_(?:name|id|description)",
    re.IGNORECASE,
)


def other_settings(settings: Mapping[str, object], *, less: Collection[str] = ()) -> dict[str, str]:
    """A run's env from a tool's settings: all but the incidental, the private, and those named in `less`.

    A format names in `less` what it has already made a param.
    """
    return notes_in({key: value for key, value in settings.items() if not (key in less or _INCIDENTAL.fullmatch(key))})


def other_options(options: Mapping[str, str], *, less: Collection[str] = ()) -> dict[str, str]:
    """The same for the options of a command line, where a switch has no value."""
    return other_settings({name: value or "True" for name, value in options.items()}, less=less)
