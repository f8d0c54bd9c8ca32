"""What the store needs of a database engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import sqlalchemy

Row = tuple[Any, ...]


class Connection(ABC):
    """One thread's connection. SQL marks its parameters with `?`, and the driver's errors become DatabaseError."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        """Run one statement, and return whatever rows it gives."""

    @abstractmethod
    def insert(self, table: str, columns: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def reading(self) -> AbstractContextManager[None]:
        """One snapshot for all reads inside. It may be nested, in itself or in `writing`."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """One transaction, all or nothing. Writers wait their turn; readers are not blocked."""

    @abstractmethod
    def table_names(self) -> set[str]: ...

    @abstractmethod
    def alchemy(self) -> AbstractContextManager["sqlalchemy.Connection"]:
        """This same connection, within its transaction, for creating and migrating tables."""

    @abstractmethod
    def close(self) -> None: ...

    def value(self, sql: str, parameters: Sequence[object] = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def next_id(self, table: str) -> int:
        """Writers take turns, so they number rows themselves and need no round trip for each."""
        return int(self.value(f"SELECT MAX(id) FROM {table}") or 0) + 1


def among(column: str, numbers: Iterable[int | None]) -> str:
    """A condition on integers, written into the SQL since drivers limit the count of parameters."""
    wanted = set(numbers)
    listed = ",".join(f"{number:d}" for number in wanted if number is not None)
    tests = [f"{column} IN ({listed})"] * bool(listed) + [f"{column} IS NULL"] * (None in wanted)
    return f"({' OR '.join(tests) or '1 = 0'})"
