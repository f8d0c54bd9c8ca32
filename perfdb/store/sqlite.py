"""SQLite, the default engine."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from perfdb.errors import DatabaseError
from perfdb.store.connection import Connection, Row

if TYPE_CHECKING:
    import sqlalchemy

_READER_PATIENCE = 5.0
_WRITER_PATIENCE = 1800.0
_ADVICE = {
    "SQLITE_BUSY": "Another process holds it locked. Try again when that has finished.",
    "SQLITE_FULL": "Free some space and run the command again; what was stored so far is whole.",
    "SQLITE_NOTADB": "It is not a perfdb database. Name another with --db.",
    "SQLITE_CORRUPT": "It is damaged. Restore a backup, or ingest the logs into a new database.",
    "SQLITE_READONLY": "It can be queried, but writing needs permission on the file and its folder.",
    "SQLITE_CANTOPEN": "Check the path and its permissions.",
    "SQLITE_IOERR": "Check that its disk has room and is reachable; what was stored so far is whole.",
}


class SqliteConnection(Connection):
    def __init__(self, path: Path, *, create: bool) -> None:
        self._path = path
        with self._errors():
            self._driver = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}",
                uri=True,
                isolation_level=None,
                timeout=_READER_PATIENCE,
                check_same_thread=False,
            )
            self._driver.execute("PRAGMA cache_size = -65536")

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        try:
            return self._driver.execute(sql, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def insert(self, table: str, columns: str, rows: Sequence[Sequence[object]]) -> None:
        marks = ",".join("?" * (columns.count(",") + 1))
        with self._errors():
            self._driver.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})", rows)

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._driver.in_transaction:
            yield
            return
        self.rows("BEGIN")
        try:
            yield
        finally:
            self._driver.rollback()

    @contextmanager
    def writing(self) -> Iterator[None]:
        if not self.table_names():
            self._when_free("PRAGMA journal_mode = WAL")
        self._when_free("BEGIN IMMEDIATE")
        try:
            yield
            self._when_free("COMMIT")
        finally:
            self._driver.rollback()

    def table_names(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type = 'table'")}

    @contextmanager
    def alchemy(self) -> Iterator["sqlalchemy.Connection"]:
        import sqlalchemy

        engine = sqlalchemy.create_engine("sqlite://", creator=lambda: self._driver, poolclass=sqlalchemy.StaticPool)
        # SQLAlchemy would otherwise end the transaction that this connection is in.
        engine.dialect.do_rollback = engine.dialect.do_commit = lambda dbapi_connection: None  # type: ignore[method-assign]
        try:
            with engine.connect() as connection:
                yield connection
        except sqlalchemy.exc.DBAPIError as error:
            raise DatabaseError(f"{self._path}: {error.orig}.") from error

    def close(self) -> None:
        self._driver.close()

    def _when_free(self, sql: str) -> None:
        """SQLite's own wait cannot be interrupted, and a change of journal mode does not use it."""
        deadline = time.monotonic() + _WRITER_PATIENCE
        while True:
            try:
                self._driver.execute(sql)
                return
            except sqlite3.DatabaseError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                    raise self._explained(error) from error
                time.sleep(0.02)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.DatabaseError) -> DatabaseError:
        kind = "_".join((getattr(error, "sqlite_errorname", None) or "").split("_")[:2])
        return DatabaseError(f"{self._path}: {error}. {_ADVICE.get(kind, '')}".rstrip())
