"""Alembic's migrations. Revisions are numbered 0001, 0002 ..., so that a newer format is known by its number."""
