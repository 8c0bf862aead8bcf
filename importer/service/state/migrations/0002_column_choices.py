"""Remembered choices for the columns of tables."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = None  # the first release recorded no version


def upgrade() -> None:
    op.create_table(
        "service_column_choice",
        sa.Column("headers", sa.Text, primary_key=True),
        sa.Column("options", sa.Text, nullable=False),
        sa.Column("chosen", sa.BigInteger, nullable=False),
    )
