"""A catalog can be the working copy of a tenant."""

from importer.store.migrations.schema import create, versioned

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    versioned("tenant", "url:text communities:text")
    versioned("base", "id:text kind:int fields:text row:int version:int?", unique="id", indexed="row,version job")
    create("sent", "id:text kind:int fields:text", key="id")
