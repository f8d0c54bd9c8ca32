"""Adds profiles, what `sync` has exchanged, and the shorter copies that each source has replaced.

From this format on, samples and steps may have the shorter form of `decimals.py`. Those stored before stay as they are.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "profiles",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("source_id", sa.BigInteger(), nullable=True),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("location", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("modified", sa.Double(), nullable=True),
        sa.Column("context", sa.Text(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_profiles_key", "profiles", ["key"], unique=True)
    op.create_index("ix_profiles_source_id", "profiles", ["source_id"])
    op.add_column("sources", sa.Column("grew_from", sa.Text(), nullable=True))
    op.create_table(
        "parcels",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("marks", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
