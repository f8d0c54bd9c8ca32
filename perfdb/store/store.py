"""A database, opened no sooner than it is used, and made only by a write."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from perfdb.errors import DatabaseError, NoDatabaseError
from perfdb.store import schema
from perfdb.store.connection import Connection
from perfdb.store.location import FOLDER
from perfdb.store.reader import Reader
from perfdb.store.sqlite import SqliteConnection
from perfdb.store.writer import Writer


class Store:
    """Safe to share between threads: each has a connection of its own."""

    def __init__(self, location: str) -> None:
        self.name = location
        self._path = Path(location)
        self._connections: dict[int, Connection] = {}

    def exists(self) -> bool:
        try:
            self._connection(create=False)
        except NoDatabaseError:
            return False
        return True

    def require(self) -> None:
        """For a write that makes no sense on a new database."""
        self._connection(create=False)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        connection = self._connection(create=False)
        with connection.reading():
            yield Reader(connection)

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        connection = self._connection(create=True)
        with connection.writing():
            writer = Writer(connection)
            yield writer
            writer.finish()

    def close(self) -> None:
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self, *, create: bool) -> Connection:
        if not self._path.is_file():
            self.close()
            if self._path.exists():
                raise DatabaseError(f"{self.name} is not a file. Name a file, such as {self._path / 'perf.db'}.")
            if not create:
                raise self._missing()
            self._make_folder()
        if connection := self._connections.get(threading.get_ident()):
            return connection
        connection = SqliteConnection(self._path, create=create)
        try:
            with connection.reading():
                found = schema.format_of(connection, self.name)
            if found is None and not create:
                raise self._missing()
            if found != schema.FORMAT:
                schema.bring_up_to_date(connection, self.name)
        except BaseException:
            connection.close()
            raise
        self._connections[threading.get_ident()] = connection
        return connection

    def _missing(self) -> NoDatabaseError:
        return NoDatabaseError(f"There is no database at {self.name}. Make one with: perfdb ingest logs/")

    def _make_folder(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            if self._path.parent.name == FOLDER:
                (self._path.parent / ".gitignore").write_text("*\n")
        except OSError as error:
            message = f"{self._path.parent} cannot be made ({error.strerror}). Name another place with --db."
            raise DatabaseError(message) from None
