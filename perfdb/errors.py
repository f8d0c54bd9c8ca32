"""The errors a user can cause. Each says where, what, and what to do next; anything else is a bug."""

from collections.abc import Iterable


class PerfdbError(Exception):
    """The base of every expected error."""


class UsageError(PerfdbError):
    """The call cannot be carried out as written."""


class DatabaseError(PerfdbError):
    """The database is missing, locked, damaged or not perfdb's."""


class NoDatabaseError(DatabaseError):
    """Nothing has been stored at this location yet."""

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no database at {name}. Make one with: perfdb ingest logs/")


class ReadError(PerfdbError):
    """One file cannot be read. It costs no other file."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message, line)
        self.message = message
        self.line = line

    def __str__(self) -> str:
        return self.message

    def in_file(self, path: object) -> UsageError:
        """The same fault in a file that the command cannot do without."""
        return UsageError(f"{path}:{self.line}: {self}" if self.line else f"{path}: {self}")


class ForeignTraceError(ReadError):
    """A whole trace, but of a profiler that perfdb does not read."""


class MissingExtraError(PerfdbError):
    """An optional dependency is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(f"{purpose} needs the {extra} extra: run pip install '.[{extra}]' in perfdb's checkout.")


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, with a leading space; empty if none is near."""
    from difflib import get_close_matches

    near = get_close_matches(word, sorted(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""
