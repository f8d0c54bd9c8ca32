"""Alembic runs this on the connection that `schema.migrate` hands it."""

from alembic import context

from perfdb.store.schema.tables import METADATA

context.configure(connection=context.config.attributes["connection"], target_metadata=METADATA, render_as_batch=True)
context.run_migrations()
