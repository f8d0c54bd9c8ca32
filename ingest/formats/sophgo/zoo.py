"""Finding configs in a model-zoo checkout, where results lie in `output/` and configs deep in the tree."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache

from perfdb.errors import ReadError
from perfdb.ingest.files.side_files import SPEC, SideFiles
from perfdb.ingest.formats.sophgo.config import Build, read_config
from perfdb.safety.bounded_yaml import load_yaml

_CONFIGS = "*config.yaml"
_NAME = re.compile(r"(?m)^name: *['\"]?([^\s'\"#]+)")
_OF_THE_ROOT = re.compile(r"(?m)^(?:default_cases|data_dir|iter_opt):")
_DEEPEST_CONFIG = 6
_DEEPEST_RESULT = 4


def builds_in(text: str, folder: str, side_files: SideFiles) -> tuple[Build, ...]:
    """The builds of a config that lies in `folder`, which is empty or ends in a slash."""
    above: list[str] = []
    for level in range(1, _DEEPEST_CONFIG + 1):
        if (found := side_files.read(_up(folder, level) + "config.yaml")) is not None and _is_readable(found):
            above.append(found)
            if _OF_THE_ROOT.search(found):
                break
    return read_config(text, above[0] if len(above) > 1 else "", above[-1] if above else "")


def builds_for(printed: str, side_files: SideFiles) -> list[Build]:
    """The builds of the models whose names start `printed`: a row's name, or a work folder's."""
    builds: list[Build] = []
    for path in dict.fromkeys(_config_paths(side_files, lambda text: printed.startswith(_names_in(text)))):
        text = side_files.read(path) or ""
        # A faulty config is reported when it is ingested itself.
        with suppress(ReadError):
            if printed.startswith(_names_in(text)):
                folder = "".join(path.rpartition("/")[:2])
                builds += read_config(text) if path == SPEC else builds_in(text, folder, side_files)
    return builds


def _config_paths(side_files: SideFiles, wanted: Callable[[str], bool]) -> Iterator[str]:
    if side_files.read(SPEC) is not None:
        yield SPEC
        return
    for level in range(1, _DEEPEST_RESULT + 1):
        # The harness refuses to run anywhere but beside a config.yaml.
        if side_files.find(f"{'../' * level}config.yaml"):
            yield from side_files.search("/".join([".."] * level), _CONFIGS, wanted)
            break
    for level in range(3):
        yield from side_files.find(f"{'../' * level}*.{_CONFIGS[1:]}")


def _up(folder: str, levels: int) -> str:
    parts = [part for part in folder.split("/") if part]
    for _ in range(levels):
        parts = parts[:-1] if parts and parts[-1] != ".." else [*parts, ".."]
    return "".join(f"{part}/" for part in parts)


@lru_cache(maxsize=4096)
def _names_in(text: str) -> tuple[str, ...]:
    return tuple(name.partition("$(")[0] for name in _NAME.findall(text)[:1])


@lru_cache(maxsize=64)
def _is_readable(text: str) -> bool:
    try:
        return isinstance(load_yaml(text), dict)
    except ReadError:
        return False
