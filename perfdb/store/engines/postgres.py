"""PostgreSQL, for a store that a team shares."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from perfdb.errors import DatabaseError, MissingExtraError
from perfdb.store.engines.connection import Connection, Row
from perfdb.store.engines.location import shown, without_secrets

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise MissingExtraError("PostgreSQL", "postgres") from None

if TYPE_CHECKING:
    import sqlalchemy

_WORTH_COPY = 20
_WORTH_ANALYSE = 50_000


class PostgresConnection(Connection):
    """Uses the first schema of the search path, so `?options=-csearch_path%3Dperf` shares a server's database."""

    def __init__(self, url: str) -> None:
        self._url, self.name = url, shown(url)
        self._inserted = 0
        with self._errors("Check the URL, and that the server is running and has this database."):
            patience = conninfo_to_dict(url).get("connect_timeout", 10)
            self._driver = psycopg.connect(url, autocommit=True, connect_timeout=patience, client_encoding="utf8")

    def is_current(self) -> bool:
        return not self._driver.closed

    def prepare(self) -> None:
        # Compiling a query that lists thousands of ids takes longer than running it.
        self.rows("SET jit = off")

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._errors():
            cursor = self._driver.execute(sql.replace("%", "%%").replace("?", "%s").encode(), parameters)
            return cursor.fetchall() if cursor.description else []

    def insert(self, table: str, columns: str, rows: Sequence[Sequence[object]]) -> None:
        self._inserted += len(rows)
        with self._errors(), self._driver.cursor() as cursor:
            if len(rows) < _WORTH_COPY:
                marks = ",".join(["%s"] * (columns.count(",") + 1))
                cursor.executemany(f"INSERT INTO {table} ({columns}) VALUES ({marks})".encode(), rows)
                return
            with cursor.copy(f"COPY {table} ({columns}) FROM STDIN".encode()) as copy:
                for row in rows:
                    copy.write_row(row)

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self._driver.info.transaction_status != psycopg.pq.TransactionStatus.IDLE:
            yield
            return
        self.rows("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            self._end()

    @contextmanager
    def writing(self) -> Iterator[None]:
        self.rows("BEGIN ISOLATION LEVEL READ COMMITTED")
        try:
            # An advisory lock needs no table, so it also orders the writers that make the first one.
            self.rows("SELECT pg_advisory_xact_lock(hashtext('perfdb'), hashtext(COALESCE(current_schema(), '')))")
            yield
            if self._inserted > _WORTH_ANALYSE:
                # Until the server's own analysis comes round, it would plan as if the tables were still small.
                self.rows("ANALYZE runs, results")
                self._inserted = 0
            self.rows("COMMIT")
        finally:
            self._end()

    def table_names(self) -> set[str]:
        return {name for (name,) in self.rows("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")}

    def alchemy_engine(self) -> "sqlalchemy.Engine":
        import sqlalchemy

        return sqlalchemy.create_engine(
            "postgresql+psycopg://",
            creator=lambda: self._driver,
            poolclass=sqlalchemy.StaticPool,
            use_native_hstore=False,
        )

    def back_up(self, label: str) -> str:
        schema = _quoted(f"{self.value('SELECT current_schema()')}_{label.replace('-', '_')}")
        self.rows(f"CREATE SCHEMA {schema}")
        for table in map(_quoted, self.table_names()):
            self.rows(f"CREATE TABLE {schema}.{table} AS TABLE {table}")
        return f"the schema {schema}"

    def damage(self) -> list[str]:
        """The server checks its own pages as it reads them."""
        return []

    def describe(self) -> dict[str, str]:
        return {
            "engine": f"PostgreSQL {self.value('SHOW server_version').split()[0]}",
            "size": f"{self.value('SELECT pg_database_size(current_database())') / 2**20:,.1f} MiB",
        }

    def close(self) -> None:
        self._driver.close()

    def _end(self) -> None:
        with suppress(psycopg.Error):
            self._driver.rollback()

    @contextmanager
    def _errors(self, advice: str = "What was stored so far is whole.") -> Iterator[None]:
        try:
            yield
        except (psycopg.Error, UnicodeError) as error:
            reason = without_secrets(str(error).strip().partition("\n")[0], self._url).rstrip(".")
            raise DatabaseError(f"{self.name}: {reason}. {advice}") from None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
