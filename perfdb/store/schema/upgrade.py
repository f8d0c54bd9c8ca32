"""Makes sure that a database is perfdb's, and of the present format."""

from pathlib import Path

from perfdb.errors import DatabaseError
from perfdb.store.engines.connection import Connection

FORMAT = "0002"
"""The newest migration. A test holds that it is Alembic's head, and that the migrations build the declared tables."""
READ_AS_THEY_ARE = ("0001",)
"""Older formats that only a write upgrades, so that they can be queried without the right to write."""
MIGRATIONS = Path(__file__).with_name("migrations")


def format_of(connection: Connection) -> str | None:
    """The database's format; None if it has no tables yet. Refuses what this perfdb must not touch."""
    tables = connection.table_names()
    if not tables:
        return None
    if not {"perfdb_state", "alembic_version"} <= tables:
        raise DatabaseError(
            f"{connection.name} is some other program's database, and was left alone. Name another with --db."
        )
    found = str(connection.value("SELECT version_num FROM alembic_version"))
    if not found.isdigit() or found > FORMAT:
        raise DatabaseError(
            f"{connection.name} has format {found}, from a newer perfdb; this one knows {FORMAT}. Upgrade perfdb."
        )
    return found


def bring_up_to_date(connection: Connection) -> None:
    """Create or migrate, under the write lock, since another process may be doing the same."""
    with connection.writing():
        found = format_of(connection)
        if found is None:
            _create(connection)
        elif found != FORMAT:
            import logging

            copy = connection.back_up(f"format-{found}")
            migrate(connection)
            logging.getLogger("perfdb").warning(
                "Upgraded %s to format %s. A backup is in %s.", connection.name, FORMAT, copy
            )


def migrate(connection: Connection, target: str = "head") -> None:
    """Run Alembic's migrations, within the connection's transaction."""
    from alembic import command
    from alembic.config import Config

    with connection.alchemy() as alchemy:
        config = Config(attributes={"connection": alchemy})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, target)


def _create(connection: Connection) -> None:
    connection.create_tables()
    connection.rows("CREATE TABLE alembic_version (version_num VARCHAR(32) NOT NULL PRIMARY KEY)")
    connection.insert("alembic_version", "version_num", [(FORMAT,)])
    connection.insert("perfdb_state", "id, revision, stamp, results", [(1, 0, 0, 0)])
