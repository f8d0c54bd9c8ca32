"""Finding and loading perfdb.yaml, with errors that name the key."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from perfdb.errors import ReadError, UsageError, suggestion

FILE_NAME = "perfdb.yaml"
SECTIONS = ("aliases", "breaks", "check", "commits", "context", "directions", "formats", "ref", "run")


@dataclass(frozen=True, slots=True)
class Setting:
    """A value in perfdb.yaml that knows where it is. Scalars are text as written, so `v1.10` and `0123456` survive."""

    value: object = None
    file: Path | None = None
    key: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def __getitem__(self, name: str) -> "Setting":
        """An entry of this mapping; false if it is absent."""
        return Setting(self._mapping().get(name), self.file, f"{self.key}.{name}".lstrip("."))

    def only(self, keys: Collection[str]) -> "Setting":
        """This mapping, checked to have no other keys."""
        for key in self._mapping():
            if key not in keys:
                self.refuse(f"there is no key {key}.{suggestion(key, keys) or ' The keys are: ' + ', '.join(keys)}")
        return self

    def items(self) -> Iterator[tuple[str, "Setting"]]:
        return ((name, self[name]) for name in self._mapping())

    def entries(self) -> list["Setting"]:
        """The entries of a list. A single value counts as a list of one."""
        if not isinstance(self.value, list):
            return [self] if self else []
        return [Setting(entry, self.file, f"{self.key}[{number}]") for number, entry in enumerate(self.value, 1)]

    def text(self, default: str = "") -> str:
        if self and not isinstance(self.value, str):
            self.refuse("expected one value. Quote it if it starts with { or [.")
        return str(self.value) if self else default

    def number(self) -> float:
        try:
            return float(self.text())
        except ValueError:
            self.refuse(f"expected a number, not {self.text() or 'nothing'}.")

    def refuse(self, reason: str) -> NoReturn:
        raise UsageError(f"{self.file}: {self.key}{self.key and ': '}{reason}")

    def _mapping(self) -> Mapping[str, object]:
        if self and not isinstance(self.value, dict):
            self.refuse("expected lines of `key: value`.")
        if isinstance(self.value, dict) and not all(isinstance(key, str) for key in self.value):
            self.refuse("a key is empty. Quote one that is spelled `null` or `~`.")
        return self.value if isinstance(self.value, dict) else {}


def nearest_settings(folder: Path) -> Setting:
    """The perfdb.yaml in this folder or the nearest above; empty if there is none."""
    return next(
        (load_settings(home / FILE_NAME) for home in (folder, *folder.parents) if has_settings(home)), Setting()
    )


def settings_stamp(folder: Path) -> object:
    """Differs whenever `nearest_settings` may."""
    for file in (home / FILE_NAME for home in (folder, *folder.parents)):
        with suppress(OSError):
            return file, file.stat().st_mtime_ns, file.stat().st_size
    return None


def has_settings(folder: Path) -> bool:
    try:
        return (folder / FILE_NAME).is_file()
    except OSError:
        return False


def load_settings(file: Path) -> Setting:
    return load_file(file).only(SECTIONS)


def load_file(file: Path) -> Setting:
    from perfdb.ingest.files.decoding import decode
    from perfdb.ingest.structured.load import load_yaml

    try:
        return Setting(load_yaml(decode(file.read_bytes()), as_text=True, unique_keys=True) or {}, file)
    except OSError as error:
        raise UsageError(f"{file} cannot be read ({error.strerror}).") from None
    except ReadError as error:
        raise UsageError(f"{file}{f':{error.line}' if error.line else ''}: {error}") from None
