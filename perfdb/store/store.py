"""A database, opened no sooner than it is used, and made only by a write."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from perfdb.errors import DatabaseError, NoDatabaseError
from perfdb.store.engines.connection import Connection
from perfdb.store.engines.location import is_url, shown
from perfdb.store.engines.sqlite import SqliteConnection
from perfdb.store.reads.reader import Reader
from perfdb.store.schema import upgrade

if TYPE_CHECKING:
    from perfdb.store.writer import Writer


class _TrialOver(Exception):
    pass


class Store:
    """Safe to share between threads: each has a connection of its own."""

    def __init__(self, location: str) -> None:
        self._location = location
        self.name = shown(location)
        self._connections: dict[int, Connection] = {}

    def exists(self) -> bool:
        """Whether anything has been stored here yet."""
        try:
            self.require()
        except NoDatabaseError:
            return False
        return True

    def require(self) -> None:
        """For a write that makes no sense on a new database."""
        self._connection(create=False)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """One snapshot to read from."""
        connection = self._connection(create=False)
        with connection.reading(), self._garbled_text():
            yield Reader(connection)

    @contextmanager
    def writing(self, *, is_trial: bool = False) -> Iterator["Writer"]:
        """One transaction, all or nothing. It makes the database if there is none."""
        from perfdb.store.writer import Writer  # A query starts faster without it.

        connection = self._connection(create=True)
        if not is_trial and upgrade.format_of(connection) != upgrade.FORMAT:
            upgrade.bring_up_to_date(connection)
        with connection.writing(), self._garbled_text():
            if upgrade.format_of(connection) != upgrade.FORMAT:  # It also refuses one that a newer perfdb has migrated.
                upgrade.migrate(connection)
            writer = Writer(connection)
            yield writer
            writer.finish()

    @contextmanager
    def trial(self) -> Iterator["Writer"]:
        """For a dry run: a transaction that is never kept, and that makes no database where there is none."""
        import tempfile

        with (
            tempfile.TemporaryDirectory() as scratch,
            closing(Store(f"{scratch}/trial.db")) as stand_in,
            suppress(_TrialOver),
            (self if self.exists() else stand_in).writing(is_trial=True) as writer,
        ):
            yield writer
            raise _TrialOver

    def erase_old_bytes(self) -> bool:
        """Clears deleted data out of the database's files. False if another process's reading prevented that."""
        return self._connection(create=False).erase_old_bytes()

    def close(self) -> None:
        """Close every thread's connection."""
        while self._connections:
            self._connections.popitem()[1].close()

    def _connection(self, *, create: bool) -> Connection:
        thread = threading.get_ident()
        if (connection := self._connections.get(thread)) and not connection.is_current():
            self._connections.pop(thread).close()
        if thread not in self._connections:
            self._connections[thread] = self._opened(create)
        return self._connections[thread]

    def _opened(self, create: bool) -> Connection:
        connection = connect(self._location, create=create)
        try:
            with connection.reading():
                found = upgrade.format_of(connection)
            if found is None and not create:
                raise NoDatabaseError(self.name)
            connection.prepare()
            if found not in (upgrade.FORMAT, *upgrade.READ_AS_THEY_ARE):
                upgrade.bring_up_to_date(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def _garbled_text(self) -> Iterator[None]:
        try:
            yield
        except orjson.JSONDecodeError as error:
            raise DatabaseError(f"{self.name} is damaged: a stored value is garbled. Restore a backup.") from error


def connect(location: str, *, create: bool) -> Connection:
    """A connection by the engine that the location calls for."""
    if not is_url(location):
        return SqliteConnection(Path(location), create=create)
    from perfdb.store.engines.postgres import PostgresConnection

    return PostgresConnection(location)
