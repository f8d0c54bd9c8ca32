"""The `context` section: what is known of logs by where they lie."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from perfdb.safety.text import plain
from perfdb.settings.file import Setting
from perfdb.terms.params import param_key

ENV = "env."
"""Before a key of the context that is kept in env, and so is no part of the series."""
_NAMED = ("benchmark", "backend", "hardware", "commit")
_PIECE = re.compile(r"(\{\w+\}|\*\*/?|\*)")


@dataclass(frozen=True, slots=True)
class ContextRule:
    pattern: re.Pattern[str] | None
    values: Mapping[str, str]
    """By `benchmark`, `backend`, `hardware`, `commit`, a param's name, or `env.NAME`."""

    def applied_to(self, path: str) -> dict[str, str]:
        """What the rule says of a path. A pattern that does not match from the start may match its last parts."""
        if self.pattern is None:
            return dict(self.values)
        parts = path.split("/")
        found = next(filter(None, (self.pattern.fullmatch("/".join(parts[i:])) for i in range(len(parts)))), None)
        return {**{param_key(key): value for key, value in found.groupdict().items()}, **self.values} if found else {}


def context_rules(settings: Setting) -> list[ContextRule]:
    rules = []
    for entry in settings["context"].entries():
        if isinstance(entry.value, str):
            rules.append(ContextRule(_compiled(entry), {}))
            continue
        entry.only(("path", "params", "env", *_NAMED))
        values = {param_key(key): value.text() for key, value in entry["params"].items()}
        values |= {ENV + key: value.text() for key, value in entry["env"].items()}
        values |= {key: entry[key].text() for key in _NAMED if entry[key]}
        values = {key: text for key, value in values.items() if (text := plain(value).strip())}
        rules.append(ContextRule(_compiled(entry["path"]) if entry["path"] else None, values))
    return rules


def _compiled(setting: Setting) -> re.Pattern[str]:
    wildcards = {"*": "[^/]*", "**": ".*", "**/": "(?:.*/)?"}
    written = setting.text().removeprefix("./")
    pieces = [
        wildcards.get(piece) or (f"(?P<{piece[1:-1]}>[^/]+)" if _PIECE.fullmatch(piece) else re.escape(piece))
        for piece in _PIECE.split(written + "**" if written.endswith("/") else written)
    ]
    try:
        return re.compile("".join(pieces))
    except re.error:
        setting.refuse("each {name} may stand only once in a path, and starts with a letter.")
