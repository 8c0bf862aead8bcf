"""Creating tables in a migration. It knows nothing of today's `tables`, which will have moved on."""

from typing import Any

import sqlalchemy as sa
from alembic import op

INTEGER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
TYPES: dict[str, sa.types.TypeEngine[Any]] = {
    "int": INTEGER,
    "text": TEXT,
    "bytes": sa.LargeBinary(),
    "bool": sa.Boolean(),
    "json": sa.JSON(),
}


def create(name: str, columns: str, key: str, unique: str = "", indexed: str = "") -> None:
    """Columns are `name:type`, with `?` after one that may be NULL."""
    table = f"importer_{name}"
    op.create_table(
        table,
        *(
            sa.Column(column, TYPES[kind.rstrip("?")], nullable=kind.endswith("?"), autoincrement=False)
            for column, kind in (spec.split(":") for spec in columns.split())
        ),
        sa.PrimaryKeyConstraint(*key.split(",")),
    )
    for spec in [*unique.split(), *indexed.split()]:
        op.create_index(f"{table}_by_{spec.split(',')[0]}", table, spec.split(","), unique=spec in unique.split())


def versioned(name: str, columns: str, unique: str = "", indexed: str = "", past: str = "") -> None:
    create(name, f"pk:int {columns} job:int", "pk", unique, indexed)
    create(f"{name}_past", f"pk:int {columns} job:int until:int", "until,pk", indexed=f"pk job {past}")
