"""A sync keeps receipts, by which it skips unchanged commands."""

from alembic import op

from importer.store.migrations.schema import create

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    create("receipt_book", "sync:int data:bytes", key="sync")
    create("receipt_page", "sync:int job:int number:int low:int high:int data:bytes", key="sync,job,number")
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE importer_receipt_page ALTER data SET STORAGE EXTERNAL")
