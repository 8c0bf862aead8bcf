"""A feed's source can keep values by subject from run to run."""

from importer.store.migrations.schema import versioned

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    versioned("memo", "feed:text subject:text name:text value:bytes", indexed="subject,feed")
