from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from perfdb.store import schema
from perfdb.store.sqlite import SqliteConnection
from perfdb.store.tables import METADATA


@pytest.fixture
def migrated(folder):
    with closing(SqliteConnection(folder / "migrated.db", create=True)) as connection:
        with connection.writing():
            schema.migrate(connection)
        yield connection


def test_the_migrations_build_the_declared_tables(migrated):
    with migrated.alchemy() as alchemy:
        assert compare_metadata(MigrationContext.configure(alchemy), METADATA) == []


def test_the_format_is_the_newest_migration(migrated):
    assert schema.format_of(migrated, "migrated.db") == schema.FORMAT


def test_a_migrated_database_takes_results(migrated, cli):
    assert cli("add", "net", "latency", "1", "--db", "migrated.db").code == 0
    assert len(cli("list", "--db", "migrated.db", "--format", "json").rows) == 1
