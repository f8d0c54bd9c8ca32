"""The database: the only place with SQL.

SQLModel declares the tables and Alembic migrates them. Reads and writes are plain SQL that SQLite and PostgreSQL
both take, since importing SQLAlchemy costs more than most commands take in all.
"""
